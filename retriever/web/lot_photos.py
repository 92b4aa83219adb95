"""A stored lot's pictures: its objects, its trays, and the files that could not be graded."""

import hashlib
import os
from collections import Counter
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Body, Response

from retriever.answering import pixels, stored_lot
from retriever.errors import RetrieverError
from retriever.lots.record import LotRecord
from retriever.store import lots
from retriever.text import natural_order
from retriever.web.desk import TheDesk
from retriever.web.parameters import Id, Room, Side, Start
from retriever.web.rendering import as_json, picture, rendered
from retriever.web.views import Page, view

TRAY_SIDE = 1600
routes = APIRouter()


@routes.get("/views/lots/{number}/photos")
def photos(desk: TheDesk, number: Id, start: Start = 0, room: Room = 24) -> Response:
    lot = desk.lot(number)
    firsts = {one.content: one for one in lot.objects if one.number}.values()
    html = rendered(
        "photos.html",
        lot=lot,
        page=Page.of(sorted(firsts, key=lambda one: natural_order(one.path)), start, room),
        counts=Counter(one.content for one in lot.objects if one.is_goods),
        checked=Counter(one.content for one in lot.objects if one.is_goods and one.decision),
        troubles=_troubles(lot),
    )
    return view(html, aside=f"lots/{number}/standing")


def _troubles(lot: LotRecord) -> dict[str, tuple[str, str]]:
    """The path and cause of each file that was not graded, by a key that an address can hold."""
    every = sorted((lot.not_graded | lot.left_out).items())
    return {hashlib.sha256(os.fsencode(one[0])).hexdigest()[:16]: one for one in every}


@routes.post("/lots/{number}/troubles/{key}")
def leave_out(
    desk: TheDesk, number: Id, key: str, out: Annotated[bool, Body(embed=True)]
) -> Response:
    """Take a file that could not be graded out of the lot, or put it back."""
    with desk.store.writing() as db:
        lot = lots.load(db, number)
        if key not in (troubles := _troubles(lot)):
            raise RetrieverError("The lot no longer has that file.")
        path, cause = troubles[key]
        sides = [dict(lot.not_graded), dict(lot.left_out)]
        sides[not out].pop(path, None)
        sides[out][path] = cause
        lots.save_about(db, replace(lot, not_graded=sides[0], left_out=sides[1]))
    name = os.path.basename(path)
    return as_json({"words": f"Left {name} out of the lot." if out else f"Put {name} back."})


@routes.get("/lots/{number}/troubles/{key}")
def troubled_photo(desk: TheDesk, number: Id, key: str) -> Response:
    lot = desk.lot(number)
    path, _ = _troubles(lot).get(key, ("", ""))
    return picture(pixels.of_file(path, None, 256, lot.framing.white))


@routes.get("/lots/{number}/objects/{key}")
def object_picture(
    desk: TheDesk, number: Id, key: str, side: Side = 320, heat: bool = False
) -> Response:
    return picture(stored_lot.drawn(desk.store, number, key, side, heat))


@routes.get("/lots/{number}/objects/{key}/photo")
def whole_photo(desk: TheDesk, number: Id, key: str, side: Side = TRAY_SIDE) -> Response:
    with desk.store.reading() as db:
        one, white = lots.find_object(db, number, key), lots.framing(db, number).white
    return picture(
        pixels.of_file(one.path, None, side, white) if pixels.is_unchanged(one) else None
    )
