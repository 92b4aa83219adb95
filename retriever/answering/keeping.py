"""Grade a lot and store it, going on from where the same lot was left."""

import datetime
import getpass
import logging
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from retriever.answering.lot import Lot
from retriever.answering.query import answer
from retriever.answering.recording import digit_keys, forecast_of, lot_objects
from retriever.answering.request import Query, listed_images
from retriever.answering.snapshot import Reader, Snapshot
from retriever.errors import RetrieverError, StoreError, UsageError
from retriever.imaging.framing import Framing
from retriever.lots.assessment import Assessment
from retriever.lots.limits import LotLimit
from retriever.lots.record import LotRecord
from retriever.lots.summary import Summary
from retriever.progress import Progress
from retriever.results import Result, Skipped
from retriever.spelling import is_slip, spelling_key
from retriever.store import classes, lot_answers, lots, unlearned
from retriever.store.database import Store
from retriever.text import as_label, listed

log = logging.getLogger("retriever")


@dataclass(frozen=True)
class LotQuery(Query):
    __doc__ = f"""{Query.__doc__}limits: such as `damaged=5%`; "" takes the stored ones away.
    name, supplier, checker, date: stored with the lot. None keeps what it has, or else gives its
        folder's name, no supplier, the account's name, and today. A date is YYYY-MM-DD.
    """

    _: KW_ONLY
    limits: str | Iterable[str] | None = None
    name: str | None = None
    supplier: str | None = None
    checker: str | None = None
    date: str | datetime.date | None = None


def grade(reader: Reader, query: LotQuery, progress: Progress) -> Lot:
    framing = _framing(reader, query)
    limits, is_named = _limits(reader, query, framing), any(_about(query).values())
    images = listed_images(query.images)

    def assembled() -> tuple[LotRecord, bool]:
        record, is_begun = _continued(snapshot, query, answers, images.sources)
        return _amended(reader, replace(record, framing=framing), query, limits), is_begun

    while True:
        answers = list(answer(reader, query, progress, images))
        results = [one for one in answers if isinstance(one, Result)]
        with reader.current() as snapshot:
            # A forecast is one model's, so a publication in between means grading again.
            if all(one.origin.grader is snapshot.grader for one in results if one.origin):
                (record, is_begun), revision = assembled(), unlearned.revision(snapshot.db)
                break
    results.sort(key=lambda one: (one.verdict in ("accept", "normal"), one.confidence or 0))
    results.sort(key=lambda one: -(one.oddity or 0))
    is_lot = len(record.objects) > 1 or bool(record.objects and (limits or is_named))
    if is_lot and all(one.file for one in results):
        try:
            with reader.store.writing() as db:
                if unlearned.revision(db) != revision:  # Someone has worked on a lot meanwhile.
                    record, is_begun = assembled()
                number = lots.save(db, record, is_begun)
                decided = [one.key for one in record.objects if one.decision]
                lot_answers.save(db, number, results, staying=decided)
            record = replace(record, id=number)
        except StoreError as error:
            log.warning("The lot is not stored. %s", error)
    return Lot(results, [one for one in answers if isinstance(one, Skipped)], record)


def amend(reader: Reader, number: int, query: LotQuery) -> None:
    """Give a stored lot the query's name, supplier, checker, date and limits."""
    with reader.store.writing() as db:
        lot = lots.load(db, number)
        lot = replace(lot, supplier=None) if query.supplier == "" else lot
        lots.save_about(db, _amended(reader, lot, query, _limits(reader, query, lot.framing)))


def _about(query: LotQuery) -> dict[str, Any]:
    about = {"name": query.name, "supplier": query.supplier, "date": _date(query.date)}
    return {key: as_label(value) for key, value in about.items() if value}


def _amended(
    reader: Reader, lot: LotRecord, query: LotQuery, limits: list[LotLimit] | None
) -> LotRecord:
    limits = _still_valid(reader, lot) if limits is None else limits
    return replace(_checked_by(lot, query.checker), limits=limits, **_about(query))


def _framing(reader: Reader, query: LotQuery) -> Framing:
    with reader.current() as snapshot:
        return query.framing(snapshot.state.framing)


def _limits(reader: Reader, query: LotQuery, framing: Framing) -> list[LotLimit] | None:
    texts = [query.limits] if isinstance(query.limits, str) else list(query.limits or ())
    with reader.store.reading() as db:
        known = sorted(classes.spelling(db).classes)
    limits = [LotLimit.parse(text, known) for text in texts if text]
    if any(one.measure for one in limits) and not framing.has_scale:
        raise UsageError("A limit on size needs a scale. Pass --mm-per-pixel or --coin-mm.")
    return limits if texts else None


def _still_valid(reader: Reader, lot: LotRecord) -> list[LotLimit]:
    """The stored limits, unless a class that they name has been merged into another since."""
    with reader.store.reading() as db:
        spelling = classes.spelling(db, with_former=True)
    for name in (name for limit in lot.limits for name in limit.classes):
        if (now := spelling(name)) != name:
            raise UsageError(
                f"The lot has a limit on {name}, which is now part of {now}. Give --limit again."
            )
    return lot.limits


def _checked_by(lot: LotRecord, checker: str | None) -> LotRecord:
    """A new checker does not take over the checks of the one before."""
    new, old = as_label(checker or ""), lot.checker or ""
    before = Counter(lot.checked_before)
    if new and old not in ("", new, _account()) and not is_slip(new, old):
        before[old] += lot.checked - before.total()
    return replace(lot, checker=new or lot.checker, checked_before=dict(+before))


def _date(given: str | datetime.date | None) -> str | None:
    try:
        return str(datetime.date.fromisoformat(str(given)[:10])) if given else None
    except ValueError:
        raise UsageError(f"--date takes YYYY-MM-DD, not '{given}'.") from None


def _continued(
    snapshot: Snapshot, query: LotQuery, answers: Sequence[Result | Skipped], sources: list[str]
) -> tuple[LotRecord, bool]:
    """The lot with its earlier details and decisions, and whether a person has begun on it."""
    found = [(one, one.origin) for one in answers if isinstance(one, Result) and one.origin]
    found.sort(key=lambda pair: (pair[0].content, pair[0].number))
    places = [(one.content, one.number, one.box) for one, _ in found]
    earlier = lots.earlier(snapshot.db, {one.content for one, _ in found}, sources)
    old = next((lot for lot in earlier if _is_this_lot(lot, query, places, sources)), None)
    if not old and earlier:
        log.warning("This is a new lot, and #%d stays as it is.", earlier[0].id)
    kept = {one[:3]: one for one in old.objects} if old else {}
    objects = lot_objects(snapshot.db, found, kept)
    is_same = old and [one[:3] for one in old.objects] == places
    if old and not is_same:
        added, gone = len({*places} - {*kept}), len({*kept} - {*places})
        log.warning("Going on with lot #%d: %d added, %d gone.", old.id, added, gone)
    is_begun = bool(old and is_same and old.id in lots.begun(snapshot.db))
    forecast = old.forecast if old and is_begun else forecast_of(snapshot, objects, found)
    today = str(datetime.date.today())
    lot = old or LotRecord(_name(sources), None, _account(), today, [], [], {}, [], forecast)
    troubles = [one for one in answers if isinstance(one, Skipped)]
    troubles += [
        Skipped(one.query, str(one.reason))
        for one in answers
        if isinstance(one, Result) and one.is_empty
    ]
    causes = {os.path.abspath(one.path): one.cause for one in troubles}
    return replace(
        lot,
        sources=sources,
        not_graded={path: why for path, why in causes.items() if path not in lot.left_out},
        left_out={path: why for path, why in causes.items() if path in lot.left_out},
        objects=objects,
        forecast=forecast,
        keys=lot.keys if lot.checked else digit_keys(snapshot.classes, objects),
    ), is_begun


def _is_this_lot(
    old: LotRecord, query: LotQuery, places: Sequence[object], sources: list[str]
) -> bool:
    """A lot that is settled, or has another name, supplier or date, is not written over."""
    pairs = (query.name, old.name), (query.supplier, old.supplier), (_date(query.date), old.date)
    is_other = any(new and was and as_label(new) != was for new, was in pairs)
    if [one[:3] for one in old.objects] == places:
        return not is_other or old.sources == sources
    return not is_other and Assessment(old).summary.result not in ("pass", "fail")


def _name(sources: list[str]) -> str:
    is_loose = len(sources) > 1 and not any(map(os.path.isdir, sources))
    names = dict.fromkeys(os.path.basename(os.path.dirname(p) if is_loose else p) for p in sources)
    return as_label(listed(list(names), 3)) or "lot"


def _account() -> str | None:
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return None


def summaries(store: Store) -> list[Summary]:
    """Of all stored lots, the oldest first."""
    with store.reading() as db:
        noted = lots.summaries(db)
    return sorted(
        (one or _summarised(store, n) for n, one in noted.items()),
        key=lambda one: (one.date, one.id),
    )


def _summarised(store: Store, number: int) -> Summary:
    with store.reading() as db:
        record = lots.load(db, number)
    summary = Assessment(record).summary
    with suppress(StoreError), store.writing() as db:
        if lots.load(db, number).objects == record.objects:
            lots.note_summary(db, summary)
    return summary


def stored(store: Store, name: str | int) -> LotRecord:
    """The newest lot of that name, or the one with that number."""
    with store.reading() as db:
        names = lots.names(db)
        named = [n for n, own in names.items() if spelling_key(own) == spelling_key(str(name))]
        numbered = [n for n in names if str(n) == str(name).removeprefix("#")]
        if not (found := numbered if isinstance(name, int) else named or numbered):
            raise RetrieverError(f"No lot is named '{name}'. 'retriever lots' lists them.")
        if len(found) > 1:
            log.warning(
                "This is the newest of the lots of that name: #%s.", ", #".join(map(str, found))
            )
        return lots.load(db, found[-1])
