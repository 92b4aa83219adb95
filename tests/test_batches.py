"""Descriptors that take many pictures at once."""

from pathlib import Path

import numpy as np
import pytest

from retriever import check_descriptor
from retriever.descriptors.specs import parse
from retriever.extraction.describe import PICTURES_AT_ONCE, Task, describe_batch
from retriever.extraction.features import Failure, vectors_in
from retriever.extraction.recipe import Recipe
from retriever.imaging.framing import Framing

SOURCE = """
import numpy as np
from retriever import Descriptor

class Grey(Descriptor):
    def describe(self, picture):
        return [100 / int(picture.gray.max()), 1]

    def describe_many(self, pictures):
        return {many}
"""
HONEST = "[self.describe(picture) for picture in pictures]"


def write(folder: Path, many: str) -> str:
    (folder / "grey.py").write_text(SOURCE.format(many=many))
    return str(folder / "grey.py")


def described(plugin, greys):
    recipe = Recipe.of(parse(plugin), Framing(), [Path(plugin)])
    return describe_batch(recipe, [Task(np.full((9, 9, 3), grey, np.uint8)) for grey in greys])


def rows(outcomes):
    return [vector.tolist() for vectors in vectors_in(outcomes) for vector in vectors.values()]


def test_pictures_come_in_batches_of_bounded_size(tmp_path):
    plugin = write(tmp_path, "np.array([[one.gray.max(), len(pictures)] for one in pictures])")
    found = rows(described(plugin, range(PICTURES_AT_ONCE + 2)))
    assert [grey for grey, _ in found] == list(range(PICTURES_AT_ONCE + 2))
    assert [size for _, size in found] == [PICTURES_AT_ONCE] * PICTURES_AT_ONCE + [2, 2]


@pytest.mark.parametrize("many", [HONEST, "[[1, 1]]", "np.full((3, 2), np.nan)"])
def test_a_failed_batch_costs_only_the_bad_file(tmp_path, many):
    outcomes = described(write(tmp_path, many), [50, 0, 100])
    assert rows(outcomes) == [[2, 1], [1, 1]]
    assert isinstance(outcomes[1], Failure)
    assert "descriptor 'grey' raised ZeroDivisionError" in outcomes[1].cause


def test_the_checks_find_vectors_that_depend_on_their_batch(tmp_path):
    source = SOURCE.replace("100 / int(picture.gray.max())", "picture.gray.max()")
    for name, many, passes in [("good", HONEST, True), ("bad", f"np.cumsum({HONEST}, 0)", False)]:
        (tmp_path / f"{name}.py").write_text(source.format(many=many))
        faults = check_descriptor(str(tmp_path / f"{name}.py")).faults
        assert (faults["many at once"] is None) == passes
