"""The plain records that the store keeps."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from retriever.descriptors.specs import Choice
from retriever.imaging.framing import Framing


@dataclass(frozen=True)
class Choices:
    """What the user asked of `index`, kept for later runs.

    Attributes:
        awaiting_weights: no preset was named, and `classic` stands in until the network arrives.
        labels: how new roots take labels from their folders.
    """

    descriptors: list[Choice] = field(default_factory=list)
    awaiting_weights: bool = True
    framing: Framing = field(default_factory=Framing)
    classifier: str = "auto"
    labels: str = "path"
    exclude: list[str] = field(default_factory=list)

    def without_files(self) -> "Choices":
        """As they read back from the store, which keeps no loose descriptor's path."""
        return replace(self, descriptors=[replace(one, file=None) for one in self.descriptors])


@dataclass(frozen=True)
class State:
    """What the published members were made with.

    Attributes:
        generation: differs from one publication to the next.
        fitted, changes: the member count when the space was fitted, and members changed since.
    """

    generation: str
    descriptors: list[Choice]
    definitions: list[str]
    framing: Framing
    classifier: str
    images: int
    fitted: int
    changes: int = 0
    metric_gain: float = 0.0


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
    """A file's row. `state` is `present`, `removed` by the user, or `unsupported`."""

    id: int
    size: int
    mtime: int
    hash: bytes | None
    label: str | None
    grouping: str | None
    state: str
    problem: str | None


class Member(NamedTuple):
    """A picture that queries can find. `corrected` says that a person gave its label."""

    path: str
    number: int
    file: int
    picture: int
    label: str | None
    grouping: str | None
    corrected: bool


@dataclass(frozen=True)
class Correction:
    """A person's label. `kept` is the picture itself, if its file is not in the index."""

    hash: bytes
    number: int
    label: str | None
    path: str
    box: tuple[int, int, int, int] | None = None
    kept: bytes | None = None
