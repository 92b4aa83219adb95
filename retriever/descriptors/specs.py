"""Presets, and how the user names descriptors."""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from retriever.errors import PluginError, UsageError

CLASSIC = ("rgb-grid", "color", "glcm", "lbp", "shape")
# From ten references a class this gains 0.6 points, and beside a large network it costs nothing.
CLOSER = "mobilenet:side=192"
PRESETS = {
    "classic": CLASSIC,
    "balanced": (*CLASSIC, "mobilenet"),
    "detailed": (*CLASSIC, CLOSER, "mobilenet-large"),
    "best": (*CLASSIC, CLOSER, "dinov2"),
    "photos": (*CLASSIC, "mobilenet", "siglip"),
}
AUTO = "auto"
"""The preset that chooses another."""
DEFECT_FINDER = "dinov2"
"""Gives the local features, where none of an index's own descriptors has any."""
WEIGHT = "weight"
"""A parameter of every descriptor. It changes no vector, so it is no part of the definition."""
_BEFORE_PARAMETER = r"(?=\s*\w+=)"


@dataclass(frozen=True)
class DescriptorSpec:
    """A descriptor as the user named it. `file` is set for a loose file, and is never stored."""

    name: str
    parameters: tuple[tuple[str, str], ...] = ()
    loose: bool = False
    file: str | None = None

    @property
    def spelled(self) -> str:
        """The name and the parameters, as `parse` reads them.

        >>> parse("glcm:levels=16,weight=2")[0].spelled
        'glcm:levels=16:weight=2'
        """
        return ":".join([self.name, *map("=".join, self.parameters)])

    @property
    def weight(self) -> float | None:
        """If the user gave one."""
        return next((float(text) for key, text in self.parameters if key == WEIGHT), None)

    def weighing(self, weight: float) -> "DescriptorSpec":
        others = (pair for pair in self.parameters if pair[0] != WEIGHT)
        return dataclasses.replace(self, parameters=(*others, (WEIGHT, f"{weight:g}")))


def parse(specs: str | Iterable[str]) -> list[DescriptorSpec]:
    """Read `classic,glcm:levels=16,./mine.py`. A later mention of a name replaces the earlier."""
    chosen: dict[str, DescriptorSpec] = {}
    for spec in [specs] if isinstance(specs, str) else specs:
        for item in re.split(f",(?!{_BEFORE_PARAMETER})(?![-\\d.]+(?:[,:]|$))", str(spec)):
            name, *pairs = (part.strip() for part in re.split(f"[:,]{_BEFORE_PARAMETER}", item))
            parameters = tuple((pair.partition("=")[0], pair.partition("=")[2]) for pair in pairs)
            if name in PRESETS and not pairs:
                chosen |= {one.name: chosen.get(one.name, one) for one in parse(PRESETS[name])}
            elif name.endswith(".py"):
                file = Path(name).expanduser().absolute()
                chosen[file.stem] = DescriptorSpec(file.stem, parameters, True, str(file))
            elif name:
                chosen[name] = DescriptorSpec(name, parameters)
    if not chosen:
        raise UsageError("No descriptor was named. 'retriever plugins list' shows them.")
    return list(chosen.values())


def with_file(spec: DescriptorSpec, plugins: Sequence[Path]) -> DescriptorSpec:
    """Find a stored loose descriptor among the files that the user allowed."""
    if not spec.loose or spec.file:
        return spec
    for plugin in plugins:
        if plugin.stem == spec.name:
            return dataclasses.replace(spec, file=str(plugin.absolute()))
    raise PluginError(
        f"This index uses a descriptor from the file {spec.name}.py. If you trust that file, "
        f"pass --plugin {spec.name}.py or set RETRIEVER_PLUGINS; in Python, use "
        f"Index(plugins=['{spec.name}.py']). To use an installed one, "
        "name it to 'retriever index --descriptors'."
    )
