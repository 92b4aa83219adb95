"""Scan the named folders, and set each beside what the index knows of it."""

import contextlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.imaging.scan import Scan, is_within, scan
from retriever.store import files
from retriever.store.database import Store
from retriever.store.records import File, Labelling, Root, Settings
from retriever.text import listed


@dataclass
class Survey:
    """One root on disk beside what the index knows of it.

    Attributes:
        named: the parts of it that the user named, as prefixes of relative paths.
        hashes: of new files that may be known ones, moved.
        removed: the hashes of files that the user took out and that have since moved here.
        notes: what the user should hear of.
    """

    path: str
    scan: Scan
    labelling: Labelling
    known: dict[str, File]
    named: list[str] = field(default_factory=list)
    hashes: dict[str, bytes] = field(default_factory=dict)
    removed: set[bytes | None] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def is_new(self, path: str) -> bool:
        return path not in self.known or self.known[path][1:3] != self.scan.files[path]

    def reaches(self, prefix: str) -> bool:
        return any(path.startswith(prefix) for path in self.scan.files)


def is_offline(root: str) -> bool:
    """Whether a root is missing or holds no image, as the mount point of an unplugged drive."""
    return not scan(root, enough=1).has_images


def survey_folders(
    store: Store,
    roots: dict[str, Root],
    folders: Sequence[str],
    settings: Settings,
    rescan_all: bool,
) -> list[Survey]:
    """Scan each named folder once, as part of any root that it lies in."""
    named = {_as_known(os.path.realpath(folder), roots): folder for folder in folders}
    around = {root for root in roots if any(is_within(path, root) for path in named)}
    surveys: list[Survey] = []
    for path in sorted({*named, *(roots if rescan_all or not named else around)}):
        is_file = os.path.isfile(path)
        outer = [
            (one, prefix_of(path, one.path, is_file))
            for one in surveys
            if is_within(path, one.path)
        ]
        if holders := [(survey, prefix) for survey, prefix in outer if survey.reaches(prefix)]:
            holder, prefix = holders[-1]
            holder.named += [prefix] if path in named else []
            continue
        found = scan(path, settings.exclude)
        if path not in roots and not found.files:
            raise RetrieverError(_why_empty(named[path], found))
        if found.has_images or found.excluded or path not in roots:
            with store.reading() as db:
                known = files.under(db, roots[path].id) if path in roots else {}
            labelling = roots[path].labelling if path in roots else Labelling()
            parts = [""] if path in named or not named else []
            notes = [
                f"Cannot look into {Path(path, part)}: {why}." for part, why in found.unseen.items()
            ]
            surveys.append(Survey(path, found, labelling, known, parts, notes=notes))
    if not surveys:
        raise RetrieverError(
            f"{listed(list(folders or roots))} is missing or empty, so nothing was changed. Plug "
            "it in, index it at its new place, or take it out with 'retriever remove'."
        )
    return surveys


def _as_known(path: str, roots: Iterable[str]) -> str:
    """Where the disk ignores letter case, `photos` is the root `Photos`."""
    for root in (root for root in roots if is_within(path.casefold(), root.casefold())):
        with contextlib.suppress(OSError):
            if os.path.samefile(path[: len(root)], root):
                return root + path[len(root) :]
    return path


def prefix_of(path: str, root: str, is_file: bool = False) -> str:
    return Path(path).relative_to(root).as_posix() + ("" if is_file else "/")


def _why_empty(folder: str, found: Scan) -> str:
    if os.path.isfile(folder):
        return f"{folder} is a file. 'retriever index' takes folders."
    if "" in found.unseen:
        return f"Cannot open the folder {folder}: {found.unseen['']}."
    return f"No images in {folder}{', apart from what --exclude names' if found.excluded else ''}."
