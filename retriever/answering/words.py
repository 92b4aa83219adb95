"""Search by words, among the pictures that a descriptor which can read has described."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from retriever.answering.snapshot import Snapshot
from retriever.arrays import Array, chunks, evenly, smallest
from retriever.descriptors.contract import checked_word_vector, reads_words
from retriever.descriptors.registry import find_class
from retriever.descriptors.specs import PRESETS, with_file
from retriever.errors import PluginError, RetrieverError, UsageError
from retriever.extraction.recipe import Recipe
from retriever.results import Match
from retriever.store import documents, references, vectors
from retriever.store.records import Settings, framing_key
from retriever.text import short_path

log = logging.getLogger("retriever")
# So many pictures show how far each part's scores spread.
SPREAD_SAMPLE = 1000


@dataclass(frozen=True)
class Reading:
    """The index's descriptor that can read, as a recipe of its own."""

    snapshot: Snapshot
    recipe: Recipe

    @staticmethod
    def of(snapshot: Snapshot) -> "Reading":
        """It may be one that `index` is still adding."""
        state, settings = snapshot.state, documents.load(snapshot.db, Settings)
        specs = dict(zip(state.definitions, state.descriptors, strict=True))
        if framing_key(settings.framing) == framing_key(state.framing):
            specs |= zip(settings.definitions, settings.descriptors, strict=False)
        for definition, spec in specs.items():
            if reads_words(find_class(spec := with_file(spec, snapshot.plugins))[0]):
                framing = state.framing
                return Reading(snapshot, Recipe({definition: spec}, framing, framing.has_scale))
        raise UsageError(
            "Searching by words needs the descriptor siglip, which is a large download and slow to "
            f"index. To add it, run: {_command_that_adds_words(snapshot)}"
        )

    @property
    def definition(self) -> str:
        return next(iter(self.recipe.specs))

    def vector(self, words: str) -> Array:
        try:
            return checked_word_vector(self.recipe.descriptor(self.definition), words)
        except PluginError as error:
            raise PluginError(f"Descriptor '{self.recipe.names[0]}' {error}") from error

    def matches(
        self, parts: Array, weights: Sequence[float], top: int, among: list[int] | None
    ) -> list[Match]:
        """The best by a weighted sum of the parts' scores.

        Each part counts in units of its own spread, since a picture scores other pictures far more
        sharply than words do.
        """
        db = self.snapshot.db
        done = vectors.described(db, self.definition)
        if not done:
            raise RetrieverError(
                "No image is ready to be searched by words yet. If 'retriever index' is not "
                "running, run it to finish."
            )
        if len(done) < (total := self.snapshot.state.images):
            log.warning(
                "Words search only the %s of %s images that are ready.",
                f"{len(done):,}",
                f"{total:,}",
            )
        pictures = list(done.values())
        some = self._matrix([pictures[row] for row in evenly(len(pictures), SPREAD_SAMPLE)])
        probe = (np.array(weights) / ((some @ parts.T).std(axis=0) + 1e-6)) @ parts
        probe = (probe / max(np.linalg.norm(probe), 1e-9)).astype(np.float32)
        if not (ids := list(done) if among is None else [one for one in among if one in done]):
            return []
        scores = np.concatenate(
            [self._matrix([done[one] for one in ids[part]]) @ probe for part in chunks(len(ids))]
        )
        best = smallest(-scores[None], top)[0]
        known = references.by_id(db, [ids[row] for row in best])
        return [known[ids[row]].alike(float(scores[row])) for row in best]

    def _matrix(self, pictures: list[int]) -> Array:
        found = vectors.matrices(self.snapshot.db, [self.definition], pictures)
        return found[self.definition]


def _command_that_adds_words(snapshot: Snapshot) -> str:
    """The preset would take a grading index's descriptors and objects away."""
    state = snapshot.state
    specs = (with_file(one, snapshot.plugins) for one in state.descriptors)
    names = [replace(one, name=short_path(one.file or one.name)).spelled for one in specs]
    is_library = state.framing.is_scene or not snapshot.classes
    if is_library and set(names) <= set(PRESETS["balanced"]):
        choice = ["--preset", "photos"]
    else:
        choice = ["--descriptors", ",".join([*names, "siglip"])]
    return shlex.join(["retriever", "index", *choice, "--db", short_path(str(snapshot.path))])
