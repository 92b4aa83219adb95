"""The descriptors and framing that make an index's vectors, in a form that workers can load."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from retriever.descriptors.contract import Descriptor
from retriever.descriptors.registry import Loaded, load
from retriever.descriptors.specs import Choice, with_file
from retriever.errors import PluginError
from retriever.imaging.framing import Framing
from retriever.search.space import Traits


@dataclass(frozen=True)
class Recipe:
    """How images become vectors. `in_mm` says whether descriptors see millimetres."""

    choices: tuple[Choice, ...]
    definitions: tuple[str, ...]
    framing: Framing
    in_mm: bool

    @staticmethod
    def of(choices: Sequence[Choice], framing: Framing, plugins: Sequence[Path]) -> "Recipe":
        """Load the descriptors as they are installed now."""
        loaded = [load(with_file(choice, plugins)) for choice in choices]
        _ready.update({one.definition: one for one in loaded})
        definitions = tuple(one.definition for one in loaded)
        return Recipe(tuple(one.choice for one in loaded), definitions, framing, framing.has_scale)

    @property
    def names(self) -> list[str]:
        return [choice.name for choice in self.choices]

    def descriptor(self, position: int) -> Descriptor:
        definition = self.definitions[position]
        if definition not in _ready:
            loaded = load(self.choices[position])
            if loaded.definition != definition:
                raise PluginError(changed_message(definition, loaded.definition))
            _ready[definition] = loaded
        return _ready[definition].descriptor

    def traits(self) -> list[Traits]:
        descriptors = map(self.descriptor, range(len(self.choices)))
        return [
            Traits(name, float(one.weight), one.standardize, tuple(one.emphasis))
            for name, one in zip(self.names, descriptors, strict=True)
        ]


_ready: dict[str, Loaded] = {}


def changed_message(expected: str, found: str) -> str:
    old, new = json.loads(expected), json.loads(found)
    key = next(key for key in ("version", "parameters", "hash", "name") if old[key] != new[key])
    how = "another file" if key == "hash" else f"{key} {new[key]}, not {old[key]}"
    return f"Descriptor '{old['name']}' differs from the index's: it has {how}."
