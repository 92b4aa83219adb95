"""Further questions about results, from the vectors that they carry."""

from collections.abc import Sequence

from retriever.answering import matching
from retriever.answering.snapshot import Reader
from retriever.arrays import evenly
from retriever.indexing.lengths import stacked, usual_lengths
from retriever.indexing.sample import SAMPLE_SIZE
from retriever.results import Match, Result
from retriever.search.groups import look_alike_groups
from retriever.search.space import Space


def nearest_by_class(reader: Reader, result: Result, top: int) -> dict[str, list[Match]]:
    """The nearest references of each of a result's likeliest classes."""
    with reader.current() as snapshot:
        points = snapshot.space.project(stacked([result.vectors], snapshot.lengths))
        return {
            name: matching.in_labels(snapshot, points, top, [""], [name])[0].matches(top)
            for name in result.likeliest
            if name in snapshot.classes
        }


def look_alikes(reader: Reader, results: Sequence[Result]) -> list[int]:
    """Grouped in a space of their own, since the index may hold quite other pictures."""
    if not results:
        return []
    with reader.current() as snapshot:
        traits = snapshot.recipe.traits()
    rows = [result.vectors for result in results]
    matrices = stacked(rows, usual_lengths(rows, len(traits)))
    space = Space.fit(traits, [matrix[evenly(len(rows), SAMPLE_SIZE)] for matrix in matrices])
    return [int(group) for group in look_alike_groups(space.project(matrices))]
