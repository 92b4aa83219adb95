"""Find and load descriptors, installed or loose. Nothing is imported until it is used."""

import dataclasses
import hashlib
import inspect
import json
import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType

from retriever.descriptors.contract import Descriptor, advice, parameter_values, reads_words
from retriever.descriptors.hashes import content_hash
from retriever.descriptors.lessons import learns
from retriever.descriptors.parameters import configured
from retriever.descriptors.specs import PRESETS, DescriptorSpec, parse
from retriever.errors import PluginError, RetrieverError, UsageError

GROUP = "retriever.descriptors"


@dataclass(frozen=True)
class Loaded:
    """A descriptor that is ready to run. Vectors with the same `definition` can be compared."""

    spec: DescriptorSpec
    descriptor: Descriptor
    definition: str


@cache
def installed() -> dict[str, list[EntryPoint]]:
    """Every registered name, with the packages that claim it."""
    found: dict[str, list[EntryPoint]] = {}
    for point in sorted(entry_points(group=GROUP), key=lambda point: point.name):
        found.setdefault(point.name, []).append(point)
    return found


@dataclass(frozen=True)
class Entry:
    """An installed descriptor. `problem` is why it cannot be loaded."""

    name: str
    package: str
    presets: list[str]
    summary: str = ""
    parameters: list[str] = dataclasses.field(default_factory=list)
    problem: str | None = None


def listing() -> list[Entry]:
    entries = []
    for name, points in installed().items():
        presets = [preset for preset in PRESETS if name in (one.name for one in parse(preset))]
        entry = Entry(name, points[0].dist.name if points[0].dist else "", presets)
        try:
            kind = find_class(DescriptorSpec(name))[0]
            summary = (kind.__doc__ or "").strip().partition("\n")[0]
            parameters = list(inspect.signature(kind).parameters)
            entries.append(dataclasses.replace(entry, summary=summary, parameters=parameters))
        except PluginError as error:
            entries.append(dataclasses.replace(entry, problem=str(error)))
    return entries


def load(spec: DescriptorSpec, is_local: bool = False) -> Loaded:
    """Import, configure and prepare one descriptor, for its vectors or for its local features."""
    try:
        kind, source_hash = find_class(spec)
        descriptor, parameters = configured(kind, spec)
        definition = {
            "name": spec.name,
            "version": descriptor.version,
            "parameters": parameter_values(descriptor),
            "hash": source_hash
            + ((descriptor.prepare_local() if is_local else descriptor.prepare()) or ""),
        }
        if files := {str(path): content_hash(Path(path)) for path in descriptor.input_files()}:
            definition["files"] = files
        if len({len(descriptor.features), len(descriptor.emphasis)} - {0}) > 1:
            raise ValueError("its features and emphasis differ in length")
        if not descriptor.weight > 0:
            raise ValueError(f"its weight is {descriptor.weight}, and must be above 0")
        if learns(descriptor) and reads_words(kind):
            raise ValueError("it has both fit and describe_words, and may have only one")
        spec = dataclasses.replace(spec, parameters=parameters)
        return Loaded(spec, descriptor, json.dumps(definition, sort_keys=True, default=str))
    except RetrieverError:
        raise
    except (Exception, SystemExit) as error:
        raise _broken(spec, error) from error


def find_class(spec: DescriptorSpec) -> tuple[type[Descriptor], str]:
    """The descriptor's class, and the hash of its source if it is a loose file."""
    if spec.file and not Path(spec.file).is_file():
        raise UsageError(f"No descriptor file at {spec.file}.")
    points = installed().get(spec.name, [])
    if not spec.file and not points:
        raise UsageError(
            f"No descriptor named '{spec.name}' is installed. There are: "
            f"{', '.join(installed())}. Name a file of your own as ./{spec.name}.py."
        )
    try:
        if spec.file:
            return _from_file(Path(spec.file))
        if len({point.value for point in points}) > 1:
            raise LookupError(f"{' and '.join(p.value for p in points)} both claim that name")
        kind = points[0].load()
        if not (inspect.isclass(kind) and issubclass(kind, Descriptor)):
            raise TypeError(f"{points[0].value} is not a subclass of retriever.Descriptor")
        return kind, ""
    except (Exception, SystemExit) as error:
        raise _broken(spec, error) from error


def _broken(spec: DescriptorSpec, error: BaseException) -> PluginError:
    where = f" ({spec.file})" if spec.file else ""
    cause = f"{type(error).__name__}: {error}{advice(error)}"
    return PluginError(f"Descriptor '{spec.name}'{where} is broken: {cause}")


def _from_file(file: Path) -> tuple[type[Descriptor], str]:
    # The bytes that are hashed are the ones that run; an import could use stale bytecode.
    source = file.read_bytes()
    digest = hashlib.sha256(source).hexdigest()
    module = ModuleType(f"retriever_loose_{digest[:16]}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(source, file, "exec"), vars(module))
    kinds = {
        kind
        for kind in vars(module).values()
        if inspect.isclass(kind) and issubclass(kind, Descriptor)
        if kind.__module__ == module.__name__
    }
    kinds = {kind for kind in kinds if not kinds & set(kind.__subclasses__())}
    if len(kinds) != 1:
        raise TypeError(f"it must define one subclass of retriever.Descriptor, not {len(kinds)}")
    return kinds.pop(), digest
