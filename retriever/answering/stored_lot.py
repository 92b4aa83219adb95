"""Show a stored lot again, without grading it again."""

from dataclasses import replace

from retriever.answering import pixels
from retriever.answering.heat import with_heat, with_spot
from retriever.answering.lot import Lot
from retriever.answering.query import answer
from retriever.answering.request import Query
from retriever.answering.snapshot import Reader
from retriever.arrays import Array
from retriever.lots.record import LotRecord
from retriever.results import Result, Skipped
from retriever.store import lot_answers, lots
from retriever.store.database import Database, Store
from retriever.store.identity import find_box


def restored(db: Database, number: int) -> Lot:
    record = lots.load(db, number)
    rank = {key: n for n, key in enumerate(lot_answers.ranked(db, number))}
    results = lot_answers.load(db, number, sorted(record.objects, key=lambda one: rank[one.key]))
    skipped = [Skipped(*one) for one in (record.not_graded | record.left_out).items()]
    return Lot(results, skipped, record)


def bare_results(lot: LotRecord) -> list[Result]:
    """With just what `hints` goes by."""
    return [
        Result(
            *(one.path, one.label, None, one.verdict, None, []),
            looks_like_tray=one.flaw == "tray",
            flaw=one.flaw,
        )
        for one in lot.objects
    ]


def drawn(store: Store, lot: int, key: str, side: int, as_heat: bool) -> Array | None:
    """An object with its spot boxed, or its heat map. Never another photo of the same name."""
    with store.reading() as db:
        one, white = lots.find_object(db, lot, key), lots.framing(db, lot).white
        (result,) = lot_answers.load(db, lot, [one])
    if not pixels.is_unchanged(one):
        return pixels.of_lot_object(store, one, side, white)
    rgb = pixels.of_file(one.path, one.box, side, white)
    return None if rgb is None else (with_heat if as_heat else with_spot)(rgb, result)


def looked_at_again(reader: Reader, lot: int, key: str) -> Result | None:
    """What the index says of an object today. None if its photo has gone or changed."""
    with reader.store.reading() as db:
        one, framing = lots.find_object(db, lot, key), lots.framing(db, lot)
    query = Query(one.path, crop=one.box, each_object=framing.each_object)
    query = replace(query, mm_per_pixel=framing.mm_per_pixel, coin_mm=framing.coin_mm)
    found = [k for k in answer(reader, query) if isinstance(k, Result) and k.content == one.content]
    row = find_box(one.box, [(k.number, k.box) for k in found]) if one.box else 0
    return found[row] if found and row is not None else None
