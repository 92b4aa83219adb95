"""Checking a stored lot: the grid, the single view, and how it stands."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from fastapi import APIRouter, Response

from retriever.answering import stored_lot
from retriever.answering.lot import hints
from retriever.answering.recording import DEFECT
from retriever.answering.revisit import nearest_by_class
from retriever.labelling.checks import check
from retriever.lots.assessment import Assessment
from retriever.lots.record import LotObject, LotRecord
from retriever.report.pictures import class_colours
from retriever.results import Result
from retriever.store import classes, history, lot_answers, lots
from retriever.store.database import Database
from retriever.web.desk import TheDesk
from retriever.web.parameters import Answers, Id, Keys, Room, Start
from retriever.web.rendering import address, as_json, rendered
from retriever.web.views import Board, Page, view

NEAREST_A_CLASS = 4
Show = Literal["next", "checked", "all", "photo"]
routes = APIRouter()


class Tile(NamedTuple):
    object: LotObject
    result: Result


def _listed(db: Database, lot: LotRecord, show: Show, photo: str) -> list[LotObject]:
    """A photo that is in the lot twice is shown once, and one answer goes for both."""
    if show == "photo":
        return list({k.key: k for k in lot.objects if k.content.startswith(photo)}.values())
    chosen = Assessment(lot).to_check if show == "next" else lot.objects
    by_key = {one.key: one for one in chosen if one.decision or show != "checked"}
    is_in_order = show == "next" and lot.limits
    order = by_key if is_in_order else lot_answers.ranked(db, lot.id)
    return [by_key[key] for key in order if key in by_key]


def _tiles(db: Database, lot: LotRecord, objects: Sequence[LotObject]) -> list[Tile]:
    return list(map(Tile, objects, lot_answers.load(db, lot.id, objects)))


def _named(lot: LotRecord, keys: Sequence[str] | None) -> list[LotObject]:
    by_key = {one.key: one for one in lot.objects} if keys else {}
    return [by_key[key] for key in keys or () if key in by_key]


def _view(db: Database, lot: LotRecord, html: str, kind: str, **views: Any) -> Response:
    labels, scope = f"/lots/{lot.id}/labels", history.lot_scope(lot.id)
    # A class that was undone, such as a slip, is no longer offered. No other takes its key.
    known = {*classes.spelling(db).classes, *lot.forecast.classes, DEFECT}
    known |= {one.decision for one in lot.objects if one.decision}
    digits = [name if name in known else None for name in lot.keys]
    board = Board(kind, labels, scope, digits=digits, **views)
    return view(html, board.record(db), f"lots/{lot.id}/standing")


@routes.get("/views/lots/{number}")
def grid(
    desk: TheDesk,
    number: Id,
    show: Show = "next",
    photo: str = "",
    keys: Keys = None,
    start: Start = 0,
    room: Room = 24,
) -> Response:
    with desk.store.reading() as db:
        lot = lots.load(db, number)
        every = _listed(db, lot, show, photo)
        page = Page.of(every, start, len(every) if show == "photo" else room)
        tiles = _tiles(db, lot, _named(lot, keys) or page.items)
        groups: dict[str | None, list[Tile]] = {}
        for tile in tiles:
            name = tile.object.decision if show == "checked" else tile.object.proposal
            groups.setdefault(name, []).append(tile)
        within = {"show": show, "photo": photo}
        html = rendered(
            "grid.html",
            **within,
            lot=lot,
            page=page,
            tiles=tiles,
            groups=sorted(groups.items(), key=lambda group: (len(group[1]), group[0] or "")),
            colours=_colours(lot),
        )
        here = address(f"lots/{number}", **within, start=page.start)
        pinned = address(f"lots/{number}", keys=[tile.object.key for tile in tiles])
        views = {"again": pinned, "showing": here} if show == "next" else {"again": here}
        return _view(db, lot, html, "grid", onward=here, **views)


def _colours(lot: LotRecord) -> dict[str, str]:
    return class_colours(list(dict.fromkeys([*lot.keys, *lot.forecast.classes])))


@routes.get("/views/lots/{number}/one")
def single(
    desk: TheDesk,
    number: Id,
    show: Show = "next",
    photo: str = "",
    keys: Keys = None,
    at: Start = 0,
) -> Response:
    """The first of `keys`, or else the object at that place in the list."""
    with desk.store.reading() as db:
        lot = lots.load(db, number)
        every = _listed(db, lot, show, photo)
        if not (chosen := _named(lot, keys) or every[at:] or every * (show == "next")):
            return grid(desk, number, show, photo)
        one, path, within = chosen[0], f"lots/{number}/one", {"show": show, "photo": photo}
        place = next((n for n, other in enumerate(every) if other.key == one.key), None)
        before, after = (every[:place], every[place + 1 :]) if place is not None else ([], every)
        html = rendered(
            "single.html",
            **within,
            lot=lot,
            tile=_tiles(db, lot, [one])[0],
            place=place,
            total=len(every),
            before=before[-1] if before else None,
            after=after[0] if after else None,
        )
        # Once it is labelled, it leaves the list of those to check, and the next takes its place.
        onward = address(path, **within, at=(place or 0) + (show != "next"))
        views = {"again": address(path, **within, keys=one.key), "showing": address(path, **within)}
        return _view(db, lot, html, "single", onward=onward, **views)


@routes.get("/views/lots/{number}/alike/{key}")
def alike(desk: TheDesk, number: Id, key: str) -> Response:
    result = stored_lot.looked_at_again(desk.reader, number, key)
    nearest = nearest_by_class(desk.reader, result, NEAREST_A_CLASS) if result else {}
    missing = desk.index.missing_roots
    return view(rendered("alike.html", result=result, nearest=nearest, missing=missing))


@routes.get("/views/lots/{number}/standing")
def standing(desk: TheDesk, number: Id) -> Response:
    lot = desk.lot(number)
    summary = Assessment(lot).summary
    said = hints(stored_lot.bare_results(lot), "Grade it again as trays, under Details,")
    return view(rendered("standing.html", summary=summary, colours=_colours(lot), hints=said))


@routes.post("/lots/{number}/labels")
def label(desk: TheDesk, number: Id, answers: Answers) -> Response:
    with desk.store.writing() as db:
        return as_json(vars(check(db, number, answers)))
