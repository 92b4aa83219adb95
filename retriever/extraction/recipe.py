"""The descriptors and framing that make an index's vectors, in a form that workers can load."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from retriever.defects.bank import Bank
from retriever.descriptors.contract import Descriptor
from retriever.descriptors.lessons import Lesson, before_learning, knowing, learns
from retriever.descriptors.registry import Loaded, load
from retriever.descriptors.specs import DescriptorSpec, with_file
from retriever.errors import PluginError
from retriever.imaging.framing import Framing
from retriever.imaging.picture import Picture
from retriever.search.space import Traits
from retriever.text import listed


@dataclass(frozen=True)
class LocalStep:
    """Local features by one descriptor. With a `bank`, only what that makes of them is kept.

    Without `is_sharp` they come from the pixels of `Picture.rgb`.
    """

    spec: DescriptorSpec
    definition: str
    bank: Bank | None = None
    is_sharp: bool = True

    @staticmethod
    def of(spec: DescriptorSpec, plugins: Sequence[Path]) -> "LocalStep":
        loaded = load(with_file(spec, plugins), is_local=True)
        _ready_locally[loaded.definition] = loaded.descriptor
        return LocalStep(loaded.spec, loaded.definition)

    @property
    def descriptor(self) -> Descriptor:
        is_ready = self.definition in _ready_locally
        if not is_ready and (found := LocalStep.of(self.spec, ()).definition) != self.definition:
            raise PluginError(changed_message(self.definition, found))
        return _ready_locally[self.definition]


@dataclass(frozen=True)
class Recipe:
    """How images become vectors.

    Attributes:
        specs: by definition, which is a descriptor's name, version, parameters and hashes as JSON.
        in_mm: whether descriptors see millimetres.
        lessons: by definition, which has their hash, what descriptors have learned.
    """

    specs: dict[str, DescriptorSpec]
    framing: Framing
    in_mm: bool
    local: LocalStep | None = None
    lessons: dict[str, Lesson] = field(default_factory=dict, compare=False)

    @staticmethod
    def of(
        specs: Iterable[DescriptorSpec],
        framing: Framing,
        plugins: Sequence[Path],
        stored: Sequence[str] = (),
    ) -> "Recipe":
        """Load the descriptors as they are installed now.

        A `stored` definition that only lacks the hashes of input files is kept, so that its index
        answers and takes labels until `index` computes those vectors again.
        """
        found = {}
        for one in (load(with_file(spec, plugins)) for spec in specs):
            unhashed = _without_files(one.definition)
            definition = unhashed if unhashed in stored else one.definition
            _ready[definition], found[definition] = one, one.spec
        return Recipe(found, framing, framing.has_scale)

    @property
    def names(self) -> list[str]:
        return [spec.name for spec in self.specs.values()]

    @property
    def needs_sharp(self) -> bool:
        is_wanted = bool(self.local and self.local.is_sharp)
        return is_wanted or any(self.as_loaded(key).needs_sharp for key in self.specs)

    @property
    def learners(self) -> list[str]:
        """The definitions of the descriptors that have a `fit`."""
        return [key for key in self.specs if learns(self.as_loaded(key))]

    @property
    def untaught(self) -> list[str]:
        return [key for key in self.learners if key not in self.lessons]

    def knowing(self, lessons: Iterable[Lesson]) -> "Recipe":
        """Each lesson goes to the descriptor that learned it, in place of any earlier one."""
        newest = {
            before_learning(one.definition): one for one in (*self.lessons.values(), *lessons)
        }
        found = {key: newest.get(before_learning(key)) for key in self.specs}
        specs = {one.definition if one else key: self.specs[key] for key, one in found.items()}
        kept = {one.definition: one for one in found.values() if one}
        return replace(self, specs=specs, lessons=kept)

    def descriptor(self, definition: str) -> Descriptor:
        """Ready to describe."""
        loaded = self.as_loaded(definition)
        if not learns(loaded):
            return loaded
        if definition not in self.lessons:
            return _Untaught()
        if definition not in _taught:
            _taught[definition] = knowing(loaded, self.lessons[definition].learned)
        return _taught[definition]

    def as_loaded(self, definition: str) -> Descriptor:
        """Without what it has learned."""
        spec = self.specs[definition]
        if (definition := before_learning(definition)) not in _ready:
            loaded = load(spec)
            if definition not in (loaded.definition, _without_files(loaded.definition)):
                raise PluginError(changed_message(definition, loaded.definition))
            _ready[definition] = loaded
        return _ready[definition].descriptor

    def traits(self) -> dict[str, Traits]:
        return {
            key: Traits(
                spec.name, spec.weight or float(one.weight), one.standardize, tuple(one.emphasis)
            )
            for key, spec in self.specs.items()
            for one in [self.as_loaded(key)]
        }


class _Untaught(Descriptor):
    """Stands in while the references are first read, since only then are they known."""

    def describe(self, picture: Picture) -> None:
        return None


_ready: dict[str, Loaded] = {}
_taught: dict[str, Descriptor] = {}
_ready_locally: dict[str, Descriptor] = {}


def _without_files(definition: str) -> str:
    parts = json.loads(definition)
    return json.dumps(parts) if parts.pop("files", None) else definition


def changed_message(expected: str, found: str) -> str:
    old, new = json.loads(expected), json.loads(found)
    keys = ("version", "parameters", "hash", "name", "files")
    key = next((key for key in keys if old.get(key) != new.get(key)), None)
    if key is None:
        how = "what it had learned is missing"
    elif key == "files":
        changed = dict(old.get(key, {}).items() ^ new.get(key, {}).items())
        how = f"{listed(sorted(changed))} changed"
    else:
        how = "it has another file" if key == "hash" else f"it has {key} {new[key]}, not {old[key]}"
    return f"Descriptor '{old['name']}' differs from the index's: {how}."
