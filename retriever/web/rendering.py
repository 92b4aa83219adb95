"""What routes answer with. Every name and label reaches the page through a template, escaped."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import urlencode

from fastapi import Body, Depends, Path, Query, Request, Response
from jinja2 import Environment, PackageLoader

from retriever.answering.pixels import jpeg
from retriever.arrays import Array
from retriever.labelling.actions import Answer
from retriever.report.pages import templates
from retriever.store import classes, history, unlearned
from retriever.store.database import Database
from retriever.text import printable


async def _body(request: Request) -> bytes:
    return await request.body()


T = TypeVar("T")
Upload = Annotated[bytes, Depends(_body)]
Id = Annotated[int, Path(ge=1, lt=2**63)]
Answers = Annotated[list[Answer], Body(embed=True)]
Keys = Annotated[list[str] | None, Query()]
Start = Annotated[int, Query(ge=0)]
Room = Annotated[int, Query(ge=1, le=200)]
"""How many pictures the browser has room for."""

# The engine's messages name the command line's options, and the page has fields for them.
_PAGE_WORDS = {
    "--limit takes WHAT=SHARE": "A limit needs a class and a share",
    "Give --limit again": "Set its limits again, under Details",
    "--limit": "The limit",
    "[Pp]ass --mm-per-pixel( or --coin-mm)?": "Give the scale",
    "--mm-per-pixel": "millimetres per pixel",
    "--coin-mm": "the coin's size",
    "--date": "The date",
    "grade with --each-object": "grade it again as trays, under Details",
    "mend it with 'label --rename'": "rename it under Reference",
}


def for_the_page(message: str) -> str:
    for said, meant in _PAGE_WORDS.items():
        message = re.sub(said, meant, message)
    return printable(message)


@cache
def _templates() -> Environment:
    environment = templates().overlay(loader=PackageLoader("retriever.web"))
    own = {"folder": lambda path: printable(os.path.dirname(path)), "plain": for_the_page}
    environment.filters = environment.filters | own
    environment.globals = {**environment.globals, "address": address}
    return environment


def rendered(template: str, /, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def address(path: str, /, **parameters: Any) -> str:
    """Of a view, as it stands after the `#`."""
    given = {name: value for name, value in parameters.items() if value}
    return f"{path}?{urlencode(given, doseq=True)}".removesuffix("?")


def as_json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type="application/json")


def picture(rgb: Array | None) -> Response:
    return Response(status_code=404) if rgb is None else Response(jpeg(rgb), 200, {}, "image/jpeg")


@dataclass(frozen=True)
class Board:
    """How the pictures of a view are labelled.

    Attributes:
        kind: `grid`, where labels go to the selected pictures; `single`, to the only one; `cell`,
            to the selected or else to all; `map`, which has only undo and redo.
        labels, scope: where labels are sent, and whose history they join.
        again, onward: the views that show these same pictures, and those that come next.
        showing: the view that shows the pictures whose `keys` are added to it.
        digits: the class of each digit key, from 1.
    """

    kind: str
    labels: str
    scope: str
    again: str
    onward: str | None = None
    showing: str | None = None
    digits: Sequence[str] = field(default_factory=list)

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
