"""New images as vectors, in the same spaces as the references."""

from dataclasses import replace

from retriever.answering.request import Query, listed_images
from retriever.answering.searching import encode
from retriever.answering.snapshot import Reader
from retriever.errors import ImageError, UsageError
from retriever.extraction.describe import at_one_resolution
from retriever.extraction.features import Failure, with_lengths_checked
from retriever.extraction.workers import describe_all
from retriever.progress import Progress, reported
from retriever.store.vectors import one_resolution
from retriever.study.export import Export, vector_names


def embed(reader: Reader, query: Query, progress: Progress) -> Export:
    """A row for each image or object, in the order of `query`'s results."""
    with reader.current() as snapshot:
        own = snapshot.state.framing
        recipe = replace(snapshot.recipe, framing=query.framing(own))
        resolution = one_resolution(snapshot.db, own, recipe.framing)
    if recipe.in_mm and not recipe.framing.has_scale:
        raise UsageError("This index measures in millimetres, so these images need a scale too.")
    tasks, skipped, _ = listed_images(query.images)
    if skipped:
        raise ImageError(str(skipped[0]))
    outcomes = at_one_resolution(describe_all(recipe, tasks), resolution)
    paths, objects, rows = [], [], []
    for photo, task in zip(
        reported(outcomes, progress, "Describing", len(tasks)), tasks, strict=True
    ):
        if isinstance(photo := with_lengths_checked(photo, snapshot.space.lengths), Failure):
            raise ImageError(f"{task.name}: {photo.cause}")
        for one in photo.pictures:
            paths.append(task.name)
            objects.append(one.region.number)
            rows.append(one.vectors)
    probes = encode(snapshot, rows, paths)
    matrices = [*probes.matrices.values(), probes.points, snapshot.metric.apply(probes.points)]
    vectors = dict(zip(vector_names(snapshot), matrices, strict=True))
    return Export(paths, objects, [None] * len(rows), vectors)
