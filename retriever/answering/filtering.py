"""Which references a search may find: by class, folder and date."""

import logging
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import lru_cache

from retriever.answering.snapshot import Snapshot
from retriever.errors import RetrieverError, UsageError
from retriever.spelling import classes_named
from retriever.store import files, filters
from retriever.text import listed

log = logging.getLogger("retriever")

When = str | date | datetime
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(\d\d?))?")


@dataclass(frozen=True)
class Filter:
    """`after` is the first moment that counts, and `before` the first that does not."""

    label: str | None = None
    folders: Sequence[str] = ()
    after: datetime | None = None
    before: datetime | None = None

    def __post_init__(self) -> None:
        if self.after and self.before and self.after >= self.before:
            raise UsageError(
                "--before must be later than --after. For the year 2023: --after 2023 --before 2024"
            )

    def ids(self, snapshot: Snapshot) -> list[int] | None:
        """Of the references that pass; None if all do."""
        if not any(vars(self).values()):
            return None
        db = snapshot.db
        if (self.after or self.before) and filters.has_undated(db, snapshot.state.framing):
            raise RetrieverError(
                "This index does not yet know when all of its photos were taken. Run "
                "'retriever index' once, with every drive plugged in."
            )
        labels = classes_named(self.label, snapshot.classes) if self.label else []
        folders = [found for one in self.folders for found in _indexed(snapshot, one)]
        passing = filters.passing(db, labels, folders, self.after, self.before)
        if not passing and (self.after or self.before):
            log.warning(
                "No indexed photo%s has a date in that range, so nothing can match.",
                " of that folder or class" * bool(labels or folders),
            )
        return passing

    def compiled(self) -> Callable[[Snapshot], list[int] | None]:
        """`ids` for one request, which works them out again only after a publication."""
        return lru_cache(maxsize=1)(self.ids)


def _indexed(snapshot: Snapshot, folder: str) -> list[str]:
    """The folder from here, or else within an indexed folder, or by such a folder's name."""
    if "\0" in folder:
        raise UsageError("A folder's name cannot have a null character.")
    roots, named = files.root_paths(snapshot.db), os.path.expanduser(folder)
    from_here = [os.path.realpath(named), os.path.abspath(named)]
    within = [os.path.normpath(os.path.join(root, named)) for root in roots]
    by_name = [root for root in roots if os.path.basename(root) == os.path.normpath(named)]
    for tried in (from_here, within + by_name):
        if found := [one for one in tried if filters.has_any_in(snapshot.db, one)]:
            return found
    meant = _namesakes(filters.folders(snapshot.db), roots, os.path.normpath(named))
    hint = f"Did you mean {listed(meant, 5)}?" if meant else f"The index has: {listed(roots, 5)}."
    raise UsageError(f"No indexed image lies in {folder}. {hint}")


def _namesakes(folders: set[str], roots: Sequence[str], name: str) -> list[str]:
    """The folders of that name at any depth, each from its root down."""
    found, ending = set(), f"{os.sep}{name}".casefold()
    for root in roots:
        for folder in folders:
            while folder.startswith(start := os.path.join(root, "")) and folder != start:
                if folder.casefold().endswith(ending):
                    found.add(folder.removeprefix(start))
                folder = os.path.dirname(folder)
    return sorted(found)


def moment(when: When | None, flag: str) -> datetime | None:
    """The start of a year, month or day, or a time of day, in local time."""
    if not when:
        return None
    try:
        if isinstance(when, str):
            if short := _YEAR_OR_MONTH.fullmatch(when.strip()):
                return datetime(int(short[1]), int(short[2] or 1), 1)
            when = datetime.fromisoformat(when.strip())
        if not isinstance(when, datetime):
            return datetime.combine(when, time())
        return when.astimezone().replace(tzinfo=None) if when.tzinfo else when
    except (ValueError, OverflowError):
        raise UsageError(
            f"{flag} takes a date such as 2023, 2023-06 or 2023-06-15, not '{when}'."
        ) from None
