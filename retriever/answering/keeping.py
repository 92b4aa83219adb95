"""Grade a lot and store it, amend it, and find it again."""

import logging
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from retriever.answering.continuing import account, continued
from retriever.answering.lot import Lot
from retriever.answering.lot_request import LotQuery
from retriever.answering.query import answer
from retriever.answering.request import listed_images
from retriever.answering.snapshot import Reader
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
from retriever.text import as_label

log = logging.getLogger("retriever")


def grade(reader: Reader, query: LotQuery, progress: Progress) -> Lot:
    with reader.current() as snapshot:
        framing = query.framing(snapshot.state.framing)
    limits, is_named = _limits(reader, query, framing), bool(query.about)
    images = listed_images(query.images)

    def assembled() -> tuple[LotRecord, bool]:
        record, is_begun = continued(snapshot, query, answers, images.sources)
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


def _amended(
    reader: Reader, lot: LotRecord, query: LotQuery, limits: list[LotLimit] | None
) -> LotRecord:
    limits = _still_valid(reader, lot) if limits is None else limits
    return replace(_checked_by(lot, query.checker), limits=limits, **query.about)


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
    if new and old not in ("", new, account()) and not is_slip(new, old):
        before[old] += lot.checked - before.total()
    return replace(lot, checker=new or lot.checker, checked_before=dict(+before))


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
