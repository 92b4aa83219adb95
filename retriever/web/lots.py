"""The Lots tab: past lots, a new one, a lot's details, and its sheet and certificate."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Body, Path, Response
from fastapi.responses import HTMLResponse

from retriever.answering import keeping
from retriever.answering.lot_request import LotQuery
from retriever.answering.stored_lot import restored
from retriever.errors import UsageError
from retriever.imaging.scan import SUPPORTED
from retriever.lots.limits import NOT_GOODS, LotLimit
from retriever.lots.record import LotRecord
from retriever.report.certificate import certificates
from retriever.report.rows import lot_sheet, sheet_rows
from retriever.spelling import spelling_key
from retriever.store import classes, lots
from retriever.web import uploads
from retriever.web.desk import Desk, TheDesk
from retriever.web.parameters import Id, Start, Upload
from retriever.web.pasting import pasted_path
from retriever.web.rendering import as_json, for_the_page, rendered
from retriever.web.views import Page, view

LOTS_A_PAGE = 100
routes = APIRouter()


@dataclass(frozen=True)
class LotForm:
    """As it was typed. A new lot's photos are in `folder`, or were dropped as `batch`."""

    name: str = ""
    supplier: str = ""
    checker: str = ""
    date: str = ""
    what: list[str] = field(default_factory=list)
    most: list[str] = field(default_factory=list)
    folder: str = ""
    batch: Annotated[str, Body(pattern=f"^$|{uploads.BATCH}")] = ""
    trays: bool = False
    coin_mm: str = ""
    mm_per_pixel: str = ""

    @property
    def limits(self) -> list[str]:
        limits = []
        for what, most in zip(map(str.strip, self.what), self.most, strict=False):
            if bool(what) != bool(share := most.strip(" %")):
                raise UsageError(f"The limit '{what or most}' needs both a class and a percentage.")
            limits += [f"{what}={share}%"] if what else []
        return limits

    @property
    def about(self) -> dict[str, Any]:
        given = {key: getattr(self, key).strip() for key in ("name", "supplier", "checker", "date")}
        return {key: value for key, value in given.items() if value}

    def query(self, options: LotQuery, images: list[str]) -> LotQuery:
        scale = {key: _number(getattr(self, key)) for key in ("coin_mm", "mm_per_pixel")}
        given: dict[str, Any] = {"each_object": self.trays, "limits": self.limits, **self.about}
        return replace(options, images=images, **given, **scale)  # type: ignore[arg-type]


def _number(text: str) -> float:
    try:
        return float(text.replace(",", ".").strip() or 0)
    except ValueError:
        raise UsageError(f"The scale takes a number, not '{text}'.") from None


@routes.get("/views/lots")
def past_lots(desk: TheDesk, words: str = "", start: Start = 0) -> Response:
    every = keeping.summaries(desk.store)[::-1]
    found = [
        one
        for one in every
        if all(
            word in f"{one.name} {one.supplier or ''} {one.date} {one.result or ''}".casefold()
            for word in words.casefold().split()
        )
    ]
    page = Page.of(found, start, LOTS_A_PAGE)
    return view(rendered("lots.html", page=page, words=words, has_any=bool(every)))


@routes.get("/views/lots/new")
def new_lot(desk: TheDesk) -> Response:
    """It starts with the limits of `serve`, or else those of the last lot."""
    with desk.store.reading() as db:
        known, numbers = sorted(classes.spelling(db).classes), list(lots.names(db))
    last = desk.lot(numbers[-1]) if numbers else None
    limits = [LotLimit.parse(text, known) for text in desk.options.limits or () if text]
    checker = desk.options.checker or (last.checker if last else None)
    return _form(desk, None, limits or (last.limits if last else []), checker)


@routes.get("/views/lots/{number}/details")
def details(desk: TheDesk, number: Id) -> Response:
    lot = desk.lot(number)
    return _form(desk, lot, lot.limits, lot.checker)


def _form(
    desk: Desk, lot: LotRecord | None, limits: list[LotLimit], checker: str | None
) -> Response:
    with desk.store.reading() as db:
        known = [one for one in classes.spelling(db).classes if spelling_key(one) != NOT_GOODS]
    names = sorted({*known, *filter(None, (name.rpartition("/")[0] for name in known))})
    html = rendered(
        "lot_form.html",
        lot=lot,
        limits=limits,
        checker=checker,
        framing=lot.framing if lot else desk.framing,
        batch=lot and uploads.batch_of(desk.index.path, lot.sources),
        endings=sorted(SUPPORTED),
        choices=[*names, *(f"not {name}" for name in names)],
    )
    return view(html, aside=f"lots/{lot.id}/standing" if lot else None)


@routes.post("/uploads/{batch}")
def upload(
    desk: TheDesk, batch: Annotated[str, Path(pattern=uploads.BATCH)], name: str, content: Upload
) -> Response:
    uploads.keep(desk.index.path, batch, name, content)
    return as_json({})


@routes.post("/lots")
def grade(desk: TheDesk, form: LotForm) -> Response:
    if form.batch:
        folder = str(uploads.folder_of(desk.index.path, form.batch))
        form = replace(form, name=form.name.strip() or f"Lot of {form.batch[:10]}")
    elif form.folder.strip():
        folder = pasted_path(form.folder)
    else:
        raise UsageError("Pick or drop the lot's photos, or give their folder.")
    with desk.store.reading() as db:
        earlier = lots.names(db)
    number, warnings = desk.grade(form.query(desk.options, [folder]))
    known = "These photos were graded before, so their lot goes on, with its checks."
    return _opened(number, known if number in earlier else "Graded.", *warnings)


@routes.post("/lots/{number}/grading")
def grade_again(desk: TheDesk, number: Id, form: LotForm) -> Response:
    # The limits come with the grading, since one on size may need the scale that it brings.
    keeping.amend(desk.reader, number, LotQuery((), **{"supplier": "", **form.about}))
    query = form.query(desk.options, desk.lot(number).sources)
    now, warnings = desk.grade(replace(query, limits=form.limits or ""))
    other = "These are other photos than were judged, so this is a new lot. The earlier one stays."
    return _opened(now, "Graded again. Your checks stay." if now == number else other, *warnings)


@routes.post("/lots/{number}/details")
def amend(desk: TheDesk, number: Id, form: LotForm) -> Response:
    about = {"supplier": "", "limits": form.limits or "", **form.about}
    keeping.amend(desk.reader, number, LotQuery((), **about))
    return _opened(number, "Saved the lot's details.")


def _opened(number: int, *words: str) -> Response:
    return as_json({"words": for_the_page(" ".join(words)), "go": f"lots/{number}"})


@routes.post("/lots/{number}/removal")
def forget(desk: TheDesk, number: Id, sure: Annotated[bool, Body(embed=True)] = False) -> Response:
    if not sure:
        name = desk.lot(number).name
        return as_json({"ask": f"Forget {name} and its result? Its photos and labels stay."})
    with desk.refitter.paused():
        desk.index.refit()  # Its labels' copies are cut as the lot was framed.
        return as_json({"words": f"Forgot {desk.index.remove_lot(number).name}.", "go": "lots"})


@routes.get("/lots/{number}/sheet.{kind}")
def sheet(desk: TheDesk, number: Id, kind: Literal["csv", "xlsx"]) -> Response:
    with desk.store.reading() as db:
        lot, known = restored(db, number), sorted(classes.spelling(db).classes)
    decisions = {one.key: one.decision for one in lot.record.objects}
    name = quote(lot.record.name, safe="")
    return Response(
        lot_sheet(sheet_rows([lot], decisions), known, f".{kind}"),
        headers={"Content-Disposition": f"attachment; filename*=UTF-8''{name}.{kind}"},
        media_type="text/csv" if kind == "csv" else "application/octet-stream",
    )


@routes.get("/lots/{number}/certificate")
def certificate(desk: TheDesk, number: Id) -> HTMLResponse:
    return HTMLResponse(certificates(desk.index, [desk.lot(number)]))
