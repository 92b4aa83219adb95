"""Show pictures to the descriptors that learn."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from retriever.descriptors.lessons import Lesson, before_learning, checked_fit
from retriever.errors import ImageError, PluginError, RetrieverError
from retriever.extraction.describe import Task
from retriever.extraction.recipe import Recipe
from retriever.imaging.cutout import Cutout
from retriever.imaging.decode import read_file
from retriever.imaging.framing import Framing, frame
from retriever.imaging.picture import Picture
from retriever.search.neighbours import Reference


class Shown(NamedTuple):
    picture: Picture
    label: str | None


def cutouts_of(task: Task, framing: Framing, is_sharp: bool) -> list[Cutout]:
    source = read_file(task.source) if isinstance(task.source, str) else task.source
    return frame(source, framing, task.crop, is_sharp).cutouts


def shown(recipe: Recipe, chosen: Sequence[Reference], tasks: Mapping[int, Task]) -> list[Shown]:
    """As `describe` gets them. `tasks` go by file, and each file is read once."""
    numbers: dict[int, dict[int, Picture]] = {}
    of_file: dict[int, list[Reference]] = {}
    for one in chosen:
        of_file.setdefault(one.file, []).append(one)
    for file, same in of_file.items():
        try:
            cutouts = cutouts_of(tasks[file], recipe.framing, recipe.needs_sharp)
            by_number = {one.number: one for one in cutouts}
            for one in same:
                cutout = cutouts[0] if len(cutouts) == 1 else by_number.get(one.number)
                if not cutout:
                    raise ImageError("it has changed since it was indexed")
                picture = cutout.picture_in_mm() if recipe.in_mm else cutout.picture
                numbers.setdefault(file, {})[one.number] = picture
        except ImageError as error:
            raise RetrieverError(f"Cannot learn from {same[0].path}: {error}.") from error
    return [Shown(numbers[one.file][one.number], one.label) for one in chosen]


def lesson_from(recipe: Recipe, definition: str, examples: Sequence[Shown]) -> Lesson:
    """Fit one of the recipe's descriptors afresh."""
    pictures, labels = [one.picture for one in examples], [one.label for one in examples]
    try:
        learned = checked_fit(recipe.as_loaded(definition), pictures, labels)
    except PluginError as error:
        name = recipe.specs[definition].name
        raise PluginError(f"Descriptor '{name}' could not learn: it {error}.") from error
    return Lesson.of(before_learning(definition), learned)
