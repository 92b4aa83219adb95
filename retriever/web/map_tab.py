"""The Map tab. A cell's pictures are labelled by name, so no refit can come between."""

from collections import Counter

from fastapi import APIRouter, Response

from retriever.errors import RetrieverError
from retriever.report.pictures import class_colours
from retriever.study.catalogue import Catalogue
from retriever.study.overview import last_drawn, steady_map
from retriever.web.desk import TheDesk
from retriever.web.parameters import Answers, Start
from retriever.web.reference_tab import digits
from retriever.web.rendering import address, as_json, rendered
from retriever.web.views import Board, Page, view

SCOPE, LABELS, SHOWN_AT_ONCE = "map", "/map/labels", 300
routes = APIRouter()


@routes.get("/views/map")
def cells(desk: TheDesk) -> Response:
    drawn = steady_map(desk.reader)
    with desk.reader.current() as snapshot:
        labels = Catalogue(snapshot).labels
        board = Board("map", LABELS, SCOPE, "map").record(snapshot.db)
    counts = [Counter[str | None]() for _ in drawn.faces]
    for picture, cell in drawn.places.tolist():
        if picture in labels:
            counts[cell][labels[picture]] += 1
    colours = class_colours(sorted(filter(None, set(labels.values()))))
    values = {"map": drawn, "counts": counts, "colours": colours}
    return view(rendered("map.html", missing=desk.index.missing_roots, **values), board)


@routes.get("/views/map/{made_of}/{number}")
def cell(desk: TheDesk, made_of: str, number: int, start: Start = 0) -> Response:
    if (drawn := last_drawn(desk.reader)).made_of != made_of:
        raise RetrieverError("The map has been drawn anew, for other pictures. Open it again.")
    page = Page.of(drawn.places[drawn.places[:, 1] == number, 0].tolist(), start, SHOWN_AT_ONCE)
    with desk.reader.current() as snapshot:
        here = f"map/{made_of}/{number}"
        html = rendered(
            "cell.html",
            here=here,
            page=page,
            entries=Catalogue(snapshot).entries(page.items),
            missing=desk.index.missing_roots,
        )
        board = Board("cell", LABELS, SCOPE, address(here, start=start), digits=digits(snapshot))
        return view(html, board.record(snapshot.db))


@routes.post(LABELS)
def label(desk: TheDesk, answers: Answers, in_bulk: bool = False) -> Response:
    with desk.store.writing(), desk.reader.current() as snapshot:
        return as_json(vars(Catalogue(snapshot).label(SCOPE, answers, in_bulk)))
