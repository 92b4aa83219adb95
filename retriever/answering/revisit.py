"""Further questions about results, from the vectors that they carry."""

from collections.abc import Sequence

from retriever.answering.query import answer
from retriever.answering.request import Origin, Query
from retriever.answering.searching import encode, search
from retriever.answering.snapshot import Reader
from retriever.arrays import evenly
from retriever.errors import RetrieverError
from retriever.extraction.features import Vectors, stacked, usual_lengths
from retriever.grading.sample import SAMPLE_SIZE
from retriever.results import Match, Result
from retriever.search.groups import look_alike_groups
from retriever.search.space import Space
from retriever.store import references


def nearest_by_class(reader: Reader, result: Result, top: int) -> dict[str, list[Match]]:
    """The nearest references of each of a result's likeliest classes."""
    with reader.current() as snapshot:
        names = [name for name in result.likeliest if name in snapshot.classes]
        probes = encode(snapshot, _vectors(reader, [result] if names else []), [""])
        among = {name: references.ids(snapshot.db, [name]) for name in names}
        return {name: search(snapshot, probes, top, among[name])[0].matches(top) for name in names}


def look_alikes(reader: Reader, results: Sequence[Result]) -> list[int]:
    """Grouped in a space of their own, since the index may hold quite other pictures."""
    if not results:
        return []
    with reader.current() as snapshot:
        traits, rows = snapshot.recipe.traits(), _vectors(reader, results)
    lengths = usual_lengths(rows)
    space = Space.fit(traits, stacked([rows[n] for n in evenly(len(rows), SAMPLE_SIZE)], lengths))
    return [int(group) for group in look_alike_groups(space.project(stacked(rows, lengths)))]


def _vectors(reader: Reader, results: Sequence[Result]) -> list[Vectors]:
    """As the index's present descriptors and scale give them, which may mean looking again."""
    with reader.current() as snapshot:
        recipe = snapshot.recipe
    again: dict[tuple[str, int], Origin | None] = {}
    rows = []
    for result in results:
        origin, key = result.origin, (result.content, result.number)
        if origin and origin.recipe != recipe:
            if key not in again and result.file:
                found = _looked_at_again(reader, result, origin.query)
                again |= {(one.content, one.number): one.origin for one in found}
            origin = again.get(key)
        if not origin:
            raise RetrieverError(
                f"The index has changed since {result.query} was looked at. Query it again."
            )
        rows.append(origin.photo.pictures[origin.row].vectors)
    return rows


def _looked_at_again(reader: Reader, result: Result, asked: Query) -> list[Result]:
    """Framed as before. The options for the matches may no longer fit the index."""
    query = Query(
        result.file,
        crop=asked.crop,
        each_object=result.each_object,
        mm_per_pixel=asked.mm_per_pixel,
        coin_mm=asked.coin_mm,
    )
    return [one for one in answer(reader, query) if isinstance(one, Result)]
