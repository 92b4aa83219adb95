"""Which named features separate two classes."""

from dataclasses import dataclass, field

import numpy as np

from retriever.answering.snapshot import Reader
from retriever.arrays import Array, evenly
from retriever.descriptors.specs import CLASSIC
from retriever.errors import RetrieverError, UsageError
from retriever.extraction.recipe import Recipe
from retriever.search.space import principal_axes
from retriever.spelling import classes_named
from retriever.store import references, vectors

SAMPLE_SIZE = 1500
SHOWN = 10
IN_WORDS = 4
# Cohen's "medium" difference. It must also be three standard errors, as many features are tried.
CLEAR = 0.5


@dataclass(frozen=True)
class Difference:
    """A feature's mean in each class, and their gap in pooled standard deviations."""

    descriptor: str
    feature: str
    first: float
    second: float
    separation: float
    word: str | None


@dataclass(frozen=True)
class Explanation:
    """How the first class differs from the second.

    Attributes:
        points: each class's images on the standardised features' first two principal components.
        loadings: where the features in `differences` point on those components.
    """

    first: str
    second: str
    words: list[str]
    differences: list[Difference]
    points: list[Array] = field(repr=False)
    loadings: Array = field(repr=False)

    @property
    def sentence(self) -> str:
        if not self.words:
            return f"No plain feature clearly separates {self.first} from {self.second}."
        return f"Beside {self.second}, {self.first} is {', '.join(self.words)}."


def _plain(recipe: Recipe, definition: str) -> dict[int, str]:
    """The features to speak of, by column. Of a built-in one's, only those that have words."""
    descriptor = recipe.descriptor(definition)
    is_built_in = recipe.specs[definition].name in CLASSIC
    features = enumerate(descriptor.features)
    return {n: name for n, name in features if name in descriptor.words or not is_built_in}


def explain(reader: Reader, first: str, second: str) -> Explanation:
    with reader.current() as snapshot:
        recipe = snapshot.recipe
        sides = [classes_named(name, snapshot.classes) for name in (first, second)]
        if set(sides[0]) & set(sides[1]):
            raise UsageError(f"'{first}' and '{second}' have images in common. Name two classes.")
        lengths = snapshot.space.lengths
        named = [key for key in lengths if lengths[key] and _plain(recipe, key)]
        if not named:
            raise RetrieverError(
                "No descriptor of this index has words for its features. Add 'classic'."
            )
        values = []
        for side in sides:
            ids = references.ids(snapshot.db, side)
            some = references.pictures(snapshot.db, [ids[n] for n in evenly(len(ids), SAMPLE_SIZE)])
            matrices = vectors.matrices(snapshot.db, named, some)
            plain = [matrix[:, [*_plain(recipe, key)]] for key, matrix in matrices.items()]
            values.append(np.ma.masked_invalid(np.hstack(plain).astype(float)))
    if min(map(len, values)) < 2:
        raise RetrieverError("Each of the two classes needs at least two images.")
    means = [side.mean(axis=0) for side in values]
    spread = np.ma.sqrt(sum(side.var(axis=0, ddof=1) for side in values) / 2)
    counts = np.array([side.count(axis=0) for side in values])
    # A feature that most of a class lacks, as shape without an object, does not describe it.
    usable: Array = (2 * counts[0] >= len(values[0])) & (2 * counts[1] >= len(values[1]))
    spread = spread + 1e-3 * abs(means[0])
    gaps: Array = usable * ((means[0] - means[1]) / (spread + 1e-6)).filled(0)
    every: list[Difference] = []
    for key in named:
        descriptor = recipe.descriptor(key)
        for feature in _plain(recipe, key).values():
            column, words = len(every), descriptor.words.get(feature)
            a, b = (float(mean.filled(0)[column]) for mean in means)
            word = words[int(gaps[column] > 0)] if words else None
            every.append(
                Difference(recipe.specs[key].name, feature, a, b, float(gaps[column]), word)
            )
    needed = np.maximum(CLEAR, 3 * np.sqrt((1 / np.maximum(counts, 1)).sum(axis=0)))
    strongest = np.argsort(-np.abs(gaps), kind="stable").tolist()
    worded = [
        column for column in strongest if every[column].word and abs(gaps[column]) >= needed[column]
    ][:IN_WORDS]
    shown = [*worded, *(column for column in strongest if column not in worded)][:SHOWN]

    # The plot is of the plainly worded features where there are any.
    plotted = [n for n, one in enumerate(every) if (one.word and usable[n]) or n in shown]
    joined = np.ma.vstack(values)[:, plotted]
    standard = ((joined - joined.mean(axis=0)) / (joined.std(axis=0) + 1e-9)).filled(0)
    axes = principal_axes(standard, 2)
    axes = np.pad(axes, ((0, 0), (0, 2 - axes.shape[1])))
    return Explanation(
        first,
        second,
        [str(every[column].word) for column in worded],
        [every[column] for column in shown],
        np.split(standard @ axes, [len(values[0])]),
        axes[[plotted.index(column) for column in shown]],
    )
