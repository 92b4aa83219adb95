"""Choose the files whose sharpness and light are measured, and in which a tray is looked for.

That is a sixth of the work on a small image, and only a grader's sample has a use for it.
"""

from collections.abc import Sequence

from retriever.arrays import evenly
from retriever.extraction.describe import Task
from retriever.extraction.features import PhotoFeatures
from retriever.extraction.recipe import Recipe
from retriever.extraction.workers import describe_all
from retriever.grading.sample import SAMPLE_SIZE, Sample
from retriever.imaging.framing import Framing
from retriever.store import vectors
from retriever.store.database import Store
from retriever.store.vectors import Waiting

# Enough to tell a folder of trays, and the usual range of a reference's light.
ENOUGH = 100


def worth_inspecting(waiting: Sequence[Waiting], framing: Framing) -> set[int]:
    """The ids of these files. Objects on trays are all measured, which costs little there."""
    if framing.each_object:
        return {one.file for one in waiting}
    labelled = [one for one in waiting if one.is_labelled or one.kept]
    return {
        some[row].file
        for some, most in ((waiting, ENOUGH), (labelled, SAMPLE_SIZE))
        for row in evenly(len(some), most)
    }


def inspect_enough(store: Store, framing: Framing, sample: Sample) -> None:
    """For references that are very many, were labelled later, or come from format 1."""
    with store.reading() as db:
        unmeasured = vectors.unmeasured(db, sample.pictures)
    labelled = [one for one in sample.references if one.label]
    lacking = [one for one in labelled if one.picture in unmeasured and not one.number]
    wanted = max(ENOUGH - sum(one.picture not in unmeasured for one in labelled), 0)
    some = [lacking[row] for row in evenly(len(lacking), wanted)]
    photos = list(describe_all(Recipe({}, framing, in_mm=False), [Task(one.path) for one in some]))
    for one, photo in zip(some, photos, strict=True):
        if isinstance(photo, PhotoFeatures) and photo.pictures:
            with store.writing() as db:
                vectors.set_conditions(db, one.picture, photo)
