"""A view is what the page shows for one address: its HTML, and how its pictures are labelled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from fastapi import Response

from retriever.store import classes, history, unlearned
from retriever.store.database import Database
from retriever.web.rendering import as_json

T = TypeVar("T")


@dataclass(frozen=True)
class Board:
    """How the pictures of a view are labelled.

    Attributes:
        kind: `grid`, where labels go to the selected pictures; `single`, to the only one; `cell`,
            to the selected or else to all; `map`, which has only undo and redo.
        labels, scope: where labels are sent, and whose history they join.
        again, onward: the views that show these same pictures, and those that come next.
        showing: the view that shows the pictures whose `keys` are added to it.
        digits: the class of each digit key, from 1, or None for a key that gives none.
    """

    kind: str
    labels: str
    scope: str
    again: str
    onward: str | None = None
    showing: str | None = None
    digits: Sequence[str | None] = field(default_factory=list)

    def record(self, db: Database) -> dict[str, Any]:
        undo, redo = history.to_undo(db, self.scope), history.to_redo(db, self.scope)
        return vars(self) | {
            "revision": unlearned.revision(db),
            "undo": undo and undo._asdict(),
            "redo": redo and redo._asdict(),
            "classes": sorted(classes.spelling(db).classes),
        }


def view(html: str, board: Mapping[str, Any] | None = None, aside: str | None = None) -> Response:
    """`aside` is the view that stays beside this one."""
    return as_json({"html": html, "board": board, "aside": aside})


@dataclass(frozen=True)
class Page(Generic[T]):
    """The part of a long list that is shown, and where the parts before and after it start."""

    items: Sequence[T]
    start: int
    total: int
    before: int | None
    after: int | None

    @staticmethod
    def of(every: Sequence[T], start: int, size: int) -> "Page[T]":
        start = start if start < len(every) else max(0, len(every) - size)
        before, end = max(0, start - size) if start else None, start + size
        return Page(every[start:end], start, len(every), before, end if end < len(every) else None)
