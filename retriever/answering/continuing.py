"""Make a lot's record, going on from where the same lot was left."""

import datetime
import getpass
import logging
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from retriever.answering.lot_request import LotQuery
from retriever.answering.recording import digit_keys, forecast_of, lot_objects
from retriever.answering.snapshot import Snapshot
from retriever.lots.assessment import Assessment
from retriever.lots.record import LotRecord
from retriever.results import Result, Skipped
from retriever.store import lots
from retriever.text import as_label, listed

log = logging.getLogger("retriever")


def continued(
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
        now, before = Counter(places), Counter(one[:3] for one in old.objects)
        added, gone = (now - before).total(), (before - now).total()
        log.warning("Going on with lot #%d: %d added, %d gone.", old.id, added, gone)
    is_begun = bool(old and is_same and old.id in lots.begun(snapshot.db))
    forecast = old.forecast if old and is_begun else forecast_of(snapshot, objects, found)
    today = str(datetime.date.today())
    lot = old or LotRecord(_name(sources), None, account(), today, [], [], {}, [], forecast)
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
    is_other = any((getattr(old, key) or new) != new for key, new in query.about.items())
    if [one[:3] for one in old.objects] == places:
        return not is_other or old.sources == sources
    return not is_other and Assessment(old).summary.result not in ("pass", "fail")


def _name(sources: list[str]) -> str:
    is_loose = len(sources) > 1 and not any(map(os.path.isdir, sources))
    names = dict.fromkeys(os.path.basename(os.path.dirname(p) if is_loose else p) for p in sources)
    return as_label(listed(list(names), 3)) or "lot"


def account() -> str | None:
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return None
