"""The options of `index`, and how they combine with the stored choices."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from retriever.classify.methods import check_name
from retriever.descriptors.specs import AUTO, PRESETS, DescriptorSpec, parse
from retriever.errors import UsageError
from retriever.indexing.choosing import FAST
from retriever.labelling.folders import MODES
from retriever.store.records import Settings
from retriever.text import as_label


@dataclass(frozen=True)
class IndexOptions:
    """As `Index.add` documents them."""

    folders: Sequence[str]
    preset: str | None = None
    descriptors: Sequence[str] = ()
    labels: str | None = None
    label: str | None = None
    classifier: str | None = None
    exclude: Sequence[str] = ()
    each_object: bool | None = None
    mm_per_pixel: float | None = None
    coin_mm: float | None = None
    workers: int | None = None
    scheduler: str | None = None
    good: str | None = None

    @property
    def _named(self) -> list[str]:
        return [str(one).removeprefix("+") for one in self.descriptors]

    def _kept(self, stored: Settings) -> list[DescriptorSpec]:
        """A leading + adds to the descriptors that the index has."""
        is_adding = not self.preset and any(str(one).startswith("+") for one in self.descriptors)
        return stored.descriptors or parse(FAST) if is_adding else []

    @property
    def loose_files(self) -> list[Path]:
        specs = parse(self._named) if self.descriptors else []
        return [Path(spec.file) for spec in specs if spec.file]

    def __post_init__(self) -> None:
        if self.preset not in (None, AUTO, *PRESETS):
            names = ", ".join((AUTO, *PRESETS))
            raise UsageError(f"No preset named '{self.preset}'. There are: {names}.")
        if self.preset == AUTO and self.descriptors:
            raise UsageError("--preset auto chooses the descriptors, so it takes no --descriptors.")
        if self.labels not in (None, *MODES) and not os.path.isfile(self.labels or ""):
            raise UsageError(
                f"--labels takes {', '.join(MODES)} or a sheet; there is no {self.labels}."
            )
        if self.label is not None and not as_label(self.label):
            raise UsageError("--label needs a name. For no labels, pass --labels none.")
        if "" in self.folders or (self.label and not self.folders):
            raise UsageError("Name a folder to index.")
        if self.workers is not None and self.workers < 1:
            raise UsageError("--workers must be at least 1.")

    def over(self, stored: Settings) -> Settings:
        specs = [] if self.preset == AUTO else [*filter(None, [self.preset]), *self._named]
        is_choosing = self.preset == AUTO or (stored.is_choosing and not specs)
        exclude = [*([] if "" in self.exclude else stored.exclude), *filter(None, self.exclude)]
        framing = replace(
            stored.framing, is_scene=stored.framing.is_scene or self.preset == "photos"
        )
        chosen = [*self._kept(stored), *parse(specs)] if specs else stored.descriptors
        return Settings(
            list({spec.name: spec for spec in chosen}.values()),
            is_choosing,
            framing.overridden(self.each_object, self.mm_per_pixel, self.coin_mm),
            check_name(self.classifier or stored.classifier),
            self.labels if self.labels in MODES else stored.labels,
            list(dict.fromkeys(exclude)),
            is_auto=is_choosing or (stored.is_auto and not specs),
            good=stored.good,
        )
