"""The Reference tab: the classes, the likely mislabels, and what to label next."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Body, Response

from retriever.answering.snapshot import Snapshot
from retriever.labelling.photos import spelled
from retriever.lots.limits import NOT_GOODS
from retriever.lots.record import DIGIT_KEYS
from retriever.spelling import Spelling, spelling_key
from retriever.store import classes
from retriever.study.catalogue import Catalogue, Entry
from retriever.study.suggestions import guesses, to_label_next
from retriever.web.desk import Desk, TheDesk
from retriever.web.parameters import Answers, Keys, Room, Start
from retriever.web.rendering import address, as_json, rendered
from retriever.web.views import Board, Page, view

SCOPE, SHOWN_A_CLASS, A_PAGE = "reference", 6, 60
Text = Annotated[str, Body(max_length=4096)]
routes = APIRouter()


class Doubt(NamedTuple):
    entry: Entry
    filed_as: str
    looks_like: str


def digits(snapshot: Snapshot) -> list[str]:
    """In the order in which the classes came, so that a new one takes no other's key."""
    names = [name for name in classes.oldest_first(snapshot.db) if spelling_key(name) != NOT_GOODS]
    return names[:DIGIT_KEYS]


def _view(
    desk: Desk, snapshot: Snapshot, template: str, views: dict[str, Any], **values: Any
) -> Response:
    board = Board("grid", "/reference/labels", SCOPE, digits=digits(snapshot), **views)
    html = rendered(template, missing=desk.index.missing_roots, **values)
    return view(html, board.record(snapshot.db))


@routes.get("/views/reference")
def overview(desk: TheDesk, start: Start = 0) -> Response:
    with desk.reader.current() as snapshot:
        catalogue = Catalogue(snapshot)
        by_class: dict[str, list[int]] = {}
        for picture, name in catalogue.labels.items():
            by_class.setdefault(name or "", []).append(picture)
        page = Page.of(sorted(by_class), start, A_PAGE)
        faces = {name: catalogue.entries(by_class[name][:SHOWN_A_CLASS]) for name in page.items}
    counts = Counter({name: len(pictures) for name, pictures in by_class.items()})
    values = {"page": page, "counts": counts, "faces": faces, "missing": desk.index.missing_roots}
    return view(rendered("classes.html", **values))


@routes.get("/views/reference/class")
def one_class(desk: TheDesk, name: str = "", start: Start = 0) -> Response:
    with desk.reader.current() as snapshot:
        catalogue = Catalogue(snapshot)
        pictures = [one for one, own in catalogue.labels.items() if (own or "") == name]
        page = Page.of(pictures, start, A_PAGE)
        views = {"again": address("reference/class", name=name, start=page.start)}
        entries = catalogue.entries(page.items)
        return _view(desk, snapshot, "class.html", views, name=name, page=page, entries=entries)


@routes.get("/views/reference/doubtful")
def doubtful(desk: TheDesk, keys: Keys = None, was: Keys = None, like: Keys = None) -> Response:
    """With `keys`, these again, each under what it `was` labelled and what it looks `like`."""
    is_testable = len(desk.index.classes) > 1
    mistakes = desk.index.evaluate().scores[0].mistakes if is_testable and not keys else []
    with desk.reader.current() as snapshot:
        catalogue = Catalogue(snapshot)
        if keys:
            said = dict(zip(keys, zip(was or (), like or (), strict=False), strict=False))
            doubts = [Doubt(one, *said[one.key]) for one in catalogue.named(list(said))]
        else:
            found = {one.image.id: (str(one.image.label), one.predicted) for one in mistakes}
            doubts = [Doubt(one, *found[one.image.id]) for one in catalogue.entries(list(found))]
            doubts = [one for one in doubts if one.entry.image.label == one.filed_as]
            doubts.sort(key=lambda one: one.entry.by_person)
        pinned = {
            "keys": [one.entry.key for one in doubts],
            "was": [one.filed_as for one in doubts],
            "like": [one.looks_like for one in doubts],
        }
        views = {"again": address("reference/doubtful", **pinned)}
        return _view(desk, snapshot, "doubtful.html", views, doubts=doubts, is_testable=is_testable)


@routes.get("/views/reference/next")
def next_to_label(desk: TheDesk, keys: Keys = None, like: Keys = None, room: Room = 24) -> Response:
    """With `keys`, these again, each still under the guess that it was shown with."""
    with desk.reader.current() as snapshot:
        catalogue = Catalogue(snapshot)
        if keys:
            seems = dict(zip(keys, like or [""] * len(keys), strict=False))
            entries: Sequence[Entry] = catalogue.named(list(seems))
        else:
            entries = to_label_next(snapshot, catalogue, room)
            pairs = zip(entries, guesses(snapshot, entries), strict=True)
            seems = {one.key: guess or "" for one, guess in pairs}
        groups: dict[str, list[Entry]] = {}
        for one in entries:
            groups.setdefault(seems[one.key], []).append(one)
        again = address("reference/next", keys=list(seems), like=list(seems.values()))
        left = sum(not name for name in catalogue.labels.values())
        views = {"again": again, "onward": "reference/next"}
        return _view(desk, snapshot, "next.html", views, groups=sorted(groups.items()), left=left)


@routes.post("/reference/labels")
def label(desk: TheDesk, answers: Answers) -> Response:
    with desk.store.writing(), desk.reader.current() as snapshot:
        return as_json(vars(Catalogue(snapshot).label(SCOPE, answers, in_bulk=False)))


@routes.post("/reference/renaming")
def rename(desk: TheDesk, old: Text, new: Text, sure: Annotated[bool, Body()] = False) -> Response:
    with desk.store.reading() as db:
        spelling = classes.spelling(db)
    others = spelling.classes - {old}
    is_merge = (name := spelled(new, Spelling(others))) in others
    if is_merge and not sure:
        return as_json({"ask": f"Merge {old} into {name}? They will be one class from now on."})
    with desk.refitter.paused():
        desk.index.rename(old, new)
    words = f"Merged {old} into {name}." if is_merge else f"Renamed {old} to {name}."
    return as_json({"words": words, "go": address("reference/class", name=name)})
