"""Describe a batch of images. The same code runs in process, on the pool and on Dask."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mode

import numpy as np

from retriever.arrays import Array, Box
from retriever.descriptors.contract import Descriptor, checked_vector
from retriever.descriptors.registry import Choice, Loaded, load, with_file
from retriever.errors import ImageError, PluginError
from retriever.imaging.decode import Source, read_file
from retriever.imaging.fingerprint import fingerprint
from retriever.imaging.framing import Framing, Piece, frame
from retriever.imaging.picture import Picture
from retriever.imaging.scan import is_own_picture
from retriever.results import Region, Size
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


@dataclass(frozen=True)
class Task:
    """A path or an image to describe, with only the descriptors at `positions` if given."""

    source: str | Source
    size: int = 0
    positions: tuple[int, ...] | None = None
    crop: Box | None = None


@dataclass(frozen=True)
class Item:
    """One described picture. `ground` is the colour around its object."""

    region: Region
    flaw: str | None
    size: Size | None
    ground: bytes | None
    vectors: list[Array | None] = field(default_factory=list)


@dataclass(frozen=True)
class Described:
    hash: bytes
    size: tuple[int, int]
    fingerprint: bytes
    looks_like_tray: bool
    is_own_picture: bool
    items: list[Item]


@dataclass(frozen=True)
class Failure:
    """Why an image has no vectors. `by_descriptor` is set unless the image is to blame."""

    cause: str
    by_descriptor: bool = False


Outcome = Described | Failure


def describe_batch(recipe: Recipe, tasks: Sequence[Task]) -> list[Outcome]:
    """One outcome a task. Each descriptor does the whole batch, while its weights are cached."""
    outcomes: list[Outcome] = []
    pictures: list[list[Picture]] = []
    for task in tasks:
        try:
            outcome, found = _opened(recipe, task)
            outcomes.append(outcome)
            pictures.append(found)
        except (ImageError, MemoryError) as error:
            outcomes.append(Failure(str(error) or "too large for the free memory"))
            pictures.append([])
    for position, name in enumerate(recipe.names):
        for number, task in enumerate(tasks):
            so_far = outcomes[number]
            if isinstance(so_far, Failure) or position not in (task.positions or [position]):
                continue
            descriptor = recipe.descriptor(position)
            try:
                for item, picture in zip(so_far.items, pictures[number], strict=True):
                    item.vectors.append(checked_vector(descriptor, picture))
            except PluginError as error:
                outcomes[number] = Failure(f"descriptor '{name}' {error}", by_descriptor=True)
    return outcomes


def _opened(recipe: Recipe, task: Task) -> tuple[Described, list[Picture]]:
    source = read_file(task.source) if isinstance(task.source, str) else task.source
    framed = frame(source, recipe.framing, task.crop)
    data = source if isinstance(source, bytes) else b""
    described = Described(
        hashlib.sha256(data).digest() if data else b"",
        framed.size,
        fingerprint(framed.thumbnail),
        framed.looks_like_tray,
        is_own_picture(data),
        [_item(piece) for piece in framed.pieces],
    )
    cutouts = [piece.cutout for piece in framed.pieces]
    return described, [one.picture_in_mm() if recipe.in_mm else one.picture for one in cutouts]


def _item(piece: Piece) -> Item:
    picture, mm_per_pixel = piece.cutout.picture, piece.cutout.mm_per_pixel
    size = None
    if mm_per_pixel and picture.pose:
        unit = picture.scale * mm_per_pixel
        length, width = picture.pose.length * unit, picture.pose.width * unit
        area = np.count_nonzero(picture.mask) * unit**2
        size = Size(
            round(length, 2), round(width, 2), round(float(area), 2), round(mm_per_pixel, 6)
        )
    ground = bytes(picture.ground) if picture.has_object else None
    return Item(
        Region(piece.number, piece.box or (0, 0, 0, 0), piece.outline), piece.flaw, size, ground
    )


def stacked(rows: Sequence[Sequence[Array | None]], lengths: Sequence[int]) -> list[Array]:
    """One matrix a descriptor, from each picture's vectors. A missing one becomes NaN."""
    matrices = [np.full((len(rows), length), np.nan, np.float32) for length in lengths]
    for number, vectors in enumerate(rows):
        for matrix, vector in zip(matrices, vectors, strict=True):
            if vector is not None and matrix.shape[1]:
                matrix[number] = vector
    return matrices


def with_lengths_checked(
    outcome: Outcome, names: Sequence[str], lengths: Sequence[int | None]
) -> Outcome:
    """The outcome, or a failure if a vector is not of the length that its descriptor had before."""
    for item in outcome.items if isinstance(outcome, Described) else ():
        for name, length, vector in zip(names, lengths, item.vectors, strict=True):
            if length and vector is not None and len(vector) != length:
                cause = f"descriptor '{name}' returned length {len(vector)}, not its usual {length}"
                return Failure(cause, by_descriptor=True)
    return outcome


def usual_vector(vectors: Iterable[Array | None]) -> Array | None:
    """A vector of the commonest length, so that one odd picture does not set the length."""
    present = [vector for vector in vectors if vector is not None]
    length = mode(map(len, present)) if present else 0
    return next((vector for vector in present if len(vector) == length), None)


def usual_lengths(rows: Sequence[Sequence[Array | None]], descriptors: int) -> list[int]:
    usual = (usual_vector(row[position] for row in rows) for position in range(descriptors))
    return [0 if vector is None else len(vector) for vector in usual]
