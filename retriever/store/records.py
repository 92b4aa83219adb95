"""The plain records that the store keeps."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from retriever.arrays import Box
from retriever.descriptors.lessons import Lesson
from retriever.descriptors.specs import DescriptorSpec
from retriever.imaging.framing import Framing


@dataclass(frozen=True)
class Settings:
    """What the user asked of `index`, kept for later runs.

    Attributes:
        is_choosing: the preset `auto` has yet to choose, and `descriptors` stand in until it has.
        is_auto: it was `auto` that chose the descriptors.
        good: the class without defects. None leaves it open, and "" says that there is none.
        labels: how new roots take labels from their folders.
    """

    descriptors: list[DescriptorSpec] = field(default_factory=list)
    is_choosing: bool = True
    framing: Framing = field(default_factory=Framing)
    classifier: str = "auto"
    labels: str = "path"
    exclude: list[str] = field(default_factory=list)
    definitions: list[str] = field(default_factory=list)
    is_auto: bool = False
    good: str | None = None

    def without_files(self) -> "Settings":
        """As they read back from the store, which keeps no loose descriptor's path."""
        return replace(self, descriptors=[replace(one, file=None) for one in self.descriptors])


@dataclass(frozen=True)
class State:
    """What the published references were made with.

    Attributes:
        generation: differs from one publication to the next.
        fitted, changes: the count of references when the space was fitted, and of changes since.
        untested: the changes since the classifier was last tested.
        is_migrated: the models are format 1's, and the next publication fits them again.
    """

    generation: str
    descriptors: list[DescriptorSpec]
    definitions: list[str]
    framing: Framing
    classifier: str
    images: int
    fitted: int
    changes: int = 0
    metric_gain: float = 0.0
    is_migrated: bool = False
    untested: int = 0

    @property
    def model_key(self) -> str:
        """Equal for models whose scores mean the same."""
        parts = [*self.definitions, framing_key(self.framing), self.classifier]
        parts += [f"{one.name}={one.weight}" for one in self.descriptors if one.weight]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()

    def is_made_with(self, definitions: Iterable[str], framing: Framing) -> bool:
        """If not, every image has to be described again."""
        is_framed_alike = framing_key(framing) == framing_key(self.framing)
        return is_framed_alike and list(definitions) == self.definitions


@dataclass(frozen=True)
class Taught:
    """A lesson, and what it was learned from.

    Attributes:
        references, labels: those that were shown, each as its photo's hash and its number.
        classes, count: of the whole reference at that time.
    """

    lesson: Lesson
    framing: str
    references: list[str]
    labels: list[str | None]
    classes: list[str]
    count: int


@dataclass(frozen=True)
class Teaching:
    """The published lessons, and those of a run that has not finished."""

    each: list[Taught]


@dataclass(frozen=True)
class Labelling:
    """How one root's files get their labels.

    All but `rows` are keyed by a folder's relative path with its closing `/`, or by "" for the
    whole root; the deepest folder that holds a file decides.

    Attributes:
        modes, sheets: from `--labels`.
        named: from `--label`.
        rows: for each relative path the label, group and `file` cell of its sheet's row. They are
            kept, so that they hold when the sheet is gone or the root has moved.
    """

    modes: dict[str, str] = field(default_factory=dict)
    named: dict[str, str] = field(default_factory=dict)
    sheets: dict[str, str] = field(default_factory=dict)
    rows: dict[str, list[str]] = field(default_factory=dict)

    def within(self, outer: "Labelling", prefix: str) -> "Labelling":
        """These rules as part of another root's, in which this one's folder is at `prefix`."""
        pairs = zip(vars(self).values(), vars(outer).values(), strict=True)
        return Labelling(
            *(theirs | {prefix + k: v for k, v in own.items()} for own, theirs in pairs)
        )


class Root(NamedTuple):
    id: int
    path: str
    labelling: Labelling


class File(NamedTuple):
    """A file's row. `state` is `present`, `removed` by the user, `unsupported` or `output`."""

    id: int
    size: int
    mtime: int
    hash: bytes | None
    label: str | None
    grouping: str | None
    state: str
    problem: str | None


@dataclass(frozen=True)
class Correction:
    """A person's label for a photo's content, or for the object in `box`.

    Attributes:
        number: the object's number when it was labelled, or 0 for the whole photo.
        of_photo: it was given to all that the photo shows, so it holds under any framing.
        own_scale: the copy's scale is not the index's, and stays when that is corrected.
        coin_mm: the size of the coin that gave the copy its scale.
        reserve: the photo lies in an indexed folder, and its copy goes when it is deleted.
            None until that has been looked up.
        in_bulk: one of many labels given at once, as to a whole tray or a cell of the map. It
            makes a reference, but is no check of a lot, since nobody need have looked.
        kept: a small copy, as a cut-out PNG. Only a correction on its way in carries it.
    """

    hash: bytes
    number: int
    box: Box | None
    label: str
    path: str
    of_photo: bool
    own_scale: bool = False
    coin_mm: float | None = None
    reserve: bool | None = None
    kept_hash: bytes | None = None
    id: int = 0
    in_bulk: bool = False
    kept: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Edit:
    """One change to people's labels."""

    removed: list[Correction] = field(default_factory=list)
    added: list[Correction] = field(default_factory=list)

    @staticmethod
    def joined(edits: Sequence["Edit"]) -> "Edit":
        removed = [one for edit in edits for one in edit.removed]
        return Edit(removed, [one for edit in edits for one in edit.added])


def framing_key(framing: Framing) -> str:
    """What a stored photo was framed with. Its white level is kept apart, since few need one."""
    parts = ["objects" if framing.each_object else "scene" if framing.is_scene else "whole"]
    parts += [f"mm={framing.mm_per_pixel!r}"] if framing.mm_per_pixel else []
    return " ".join(parts + ([f"coin={framing.coin_mm!r}"] if framing.coin_mm else []))
