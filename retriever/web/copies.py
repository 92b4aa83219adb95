"""Groups of copies, and moving the spare ones aside and back: on the Find tab and for programs.

They go to one folder beside the index, so that no request names a place to write to.
"""

import json
import os
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi import Path as InPath
from pydantic import Field

from retriever.errors import UsageError
from retriever.results import Match
from retriever.store import files
from retriever.study.aside import Aside
from retriever.study.duplicates import Copy
from retriever.text import counted
from retriever.web.desk import Desk, TheDesk
from retriever.web.parameters import Side, Upload
from retriever.web.rendering import as_json, picture, rendered
from retriever.web.views import Page
from retriever.web.warned import as_lines, warnings_of

GROUPS_A_PAGE = 50
Folders = Annotated[list[Annotated[str, Field(pattern=r"^[^\x00]+$")]] | None, Query()]
routes = APIRouter()


def _spare_folder(desk: Desk) -> Path:
    return desk.index.path.with_name(f"{desk.index.path.name}-spare")


def _count_aside(folder: Path) -> int:
    return sum(os.path.lexists(folder / one.place) for one in Aside(folder).entries.values())


@routes.get("/api/duplicates")
def duplicates(desk: TheDesk, near: bool = False, prefer: Folders = None) -> Response:
    with warnings_of(desk.index) as warnings:
        groups = desk.index.duplicates(near, prefer)
    return as_lines((group.record() for group in groups), warnings)


def _only(body: bytes) -> set[str]:
    """Whatever its content type. A body that is not understood must not pass for "all"."""
    with suppress(ValueError):
        match json.loads(body):
            case {"only": list(paths)}:
                return set(map(str, paths))
    raise UsageError('The body must be {"only": [PATH, ...]}, or empty to move all spare files.')


@routes.post("/api/duplicates/move")
def move(desk: TheDesk, body: Upload, prefer: Folders = None) -> Response:
    """A body holds the move to the paths that a person has seen."""
    seen, folder = _only(body) if body else set(), _spare_folder(desk)

    def agreed(one: Copy) -> Copy:
        return one if not body or one.path in seen else replace(one, stand_in=None)

    with desk.refitter.paused(), warnings_of(desk.index) as warnings:
        groups = desk.index.duplicates(prefer=prefer)
        groups = [replace(group, files=list(map(agreed, group.files))) for group in groups]
        moved = desk.index.move_spares(groups, folder)
    if stale := seen - {path for group in groups for path in group.spare}:
        moved.notes.append(f"Left {counted(len(stale), 'file')} no longer found to be spare.")
    return as_lines([{"folder": str(folder), **asdict(moved)}], warnings)


@routes.post("/api/duplicates/move-back")
def move_back(desk: TheDesk) -> Response:
    if not Aside(folder := _spare_folder(desk)).record.exists():
        raise UsageError(f"Nothing has been moved to {folder}.")
    with desk.refitter.paused(), warnings_of(desk.index) as warnings:
        moved = desk.index.move_back(folder)
    return as_lines([{"folder": str(folder), **asdict(moved)}], warnings)


@routes.get("/find/copies")
def copies(desk: TheDesk, near: bool = False, prefer: Folders = None) -> Response:
    """All pages come at once, so that turning one compares nothing again."""
    with warnings_of(desk.index) as warnings:
        groups = desk.index.duplicates(near, prefer)
    spare = [one for group in groups for one in group.files if one.mark == "spare"]
    pages = [Page.of(groups, n, GROUPS_A_PAGE) for n in range(0, len(groups), GROUPS_A_PAGE)]
    html = rendered(
        "copies.html",
        pages=pages,
        groups=groups,
        spare=spare,
        warnings=warnings,
        missing=desk.index.missing_roots,
        folder=str(folder := _spare_folder(desk)),
        aside=_count_aside(folder),
    )
    drawn = [rendered("copy_groups.html", page=page) for page in pages]
    return as_json({"html": html, "pages": drawn, "spare": [one.path for one in spare]})


@routes.get("/find/photos/{content}")
def photo(
    desk: TheDesk,
    content: Annotated[str, InPath(pattern="^[0-9a-f]{64}$")],
    side: Side = 400,
) -> Response:
    """An indexed file, whole, by its SHA-256."""
    with desk.store.reading() as db:
        paths = files.paths_of(db, bytes.fromhex(content))
    drawn = (desk.index.thumbnail(Match(path, None, 0), side) for path in paths)
    return picture(next((rgb for rgb in drawn if rgb is not None), None))
