"""The page itself, and the routes of each of its parts."""

import mimetypes
from typing import Literal

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from retriever.errors import ImageError, RetrieverError, UsageError
from retriever.labelling import actions
from retriever.results import Match
from retriever.store import unlearned
from retriever.store.lots import names as lot_names
from retriever.web import checking, copies, finding, lot_photos, lots, map_tab, reference_tab
from retriever.web.desk import Desk, TheDesk
from retriever.web.guard import Guard
from retriever.web.parameters import Id, Side
from retriever.web.rendering import as_json, for_the_page, picture, rendered


def create_app(desk: Desk, port: int, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None)  # Its documentation page would load scripts from elsewhere.
    app.state.desk = desk
    app.add_middleware(Guard, port=port, token=token)
    app.exception_handler(RetrieverError)(_explain)
    app.get("/")(_page)
    app.get("/status")(_status)
    app.get("/references/{number}")(_reference)
    app.post("/actions/{number}/{way}")(_turn)
    for part in (finding, copies, lots, checking, lot_photos, reference_tab, map_tab):
        app.include_router(part.routes)
    # Windows takes file types from its registry, where .js is often plain text.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(packages=[("retriever.web", "static")]))
    return app


def _explain(request: Request, error: RetrieverError) -> Response:
    detail = str(error) if request.url.path.startswith("/api/") else for_the_page(str(error))
    return as_json({"detail": detail}, 400 if isinstance(error, UsageError | ImageError) else 409)


def _page(desk: TheDesk) -> HTMLResponse:
    with desk.store.reading() as db:
        has_lots = bool(lot_names(db))
    return HTMLResponse(rendered("page.html", find=finding.tab(desk), has_lots=has_lots))


def _status(desk: TheDesk) -> Response:
    with desk.store.reading() as db:
        labels = {"revision": unlearned.revision(db), "isLearning": bool(unlearned.newest(db))}
    return as_json(labels | {"problem": desk.refitter.problem, "grading": desk.grading})


def _reference(desk: TheDesk, number: Id, side: Side = 256) -> Response:
    return picture(desk.index.thumbnail(Match("", None, 0, id=number), side))


def _turn(desk: TheDesk, number: Id, way: Literal["undo", "redo"]) -> Response:
    with desk.store.writing() as db:
        return as_json(vars(actions.turn(db, number, undo=way == "undo")))
