"""Graded lots. People's decisions are kept with them, so that they outlive the labels' copies."""

import json
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, astuple, replace
from typing import Any

from retriever.errors import RetrieverError
from retriever.imaging.framing import Framing
from retriever.lots.limits import LotLimit
from retriever.lots.record import DIGIT_KEYS, Forecast, LotObject, LotRecord
from retriever.lots.summary import Summary
from retriever.results import Size
from retriever.spelling import is_slip
from retriever.store import corrections, documents, history, unlearned
from retriever.store.database import EACH, Database, box_from, box_text
from retriever.store.identity import by_place, decisions
from retriever.store.records import Correction

_ABOUT = (
    *("name", "supplier", "checker", "date", "sources"),
    *("not_graded", "left_out", "checked_before", "keys"),
)


def load(db: Database, number: int) -> LotRecord:
    about, classes, *stored = _row(db, number, "about, classes, structure, arrays, checksum")
    fields = json.loads(about)
    fields["limits"] = [LotLimit(**limit) for limit in fields["limits"]]
    fields["framing"] = Framing(**fields["framing"])
    forecast = replace(documents.decoded(Forecast, *stored), classes=json.loads(classes))
    objects = list(_objects(db, "lot = ?", [number]).values())
    return LotRecord(**fields, objects=objects, forecast=forecast, id=number)


def _row(db: Database, number: int, columns: str) -> Any:
    if not (row := db.execute(f"SELECT {columns} FROM lots WHERE id = ?", [number]).fetchone()):
        raise RetrieverError(f"The index has no lot #{number}.")
    return row


def _objects(db: Database, condition: str, values: Sequence[object]) -> dict[int, LotObject]:
    query = (
        f"SELECT id, {', '.join(LotObject._fields)} FROM lot_objects WHERE {condition} ORDER BY id"
    )
    return {row: _decoded(cells) for row, *cells in db.execute(query, values)}


def _decoded(cells: list[Any]) -> LotObject:
    content, number, box, path, flaw, size, *rest = cells
    size = size and Size(*json.loads(size))
    return LotObject(content, number, box_from(box), os.fsdecode(path), flaw, size, *rest)


def _encoded(one: LotObject) -> list[object]:
    size = one.size and json.dumps(astuple(one.size))
    cells = one._asdict() | {"box": box_text(one.box), "path": os.fsencode(one.path), "size": size}
    return list(cells.values())


def on_photo(db: Database, lot: int, key: str) -> list[LotObject]:
    """The objects of the photo that shows the one with this key, each once."""
    start = key.partition("-")[0]
    found = _objects(db, "content BETWEEN ? AND ? AND +lot = ?", [start, f"{start}g", lot])
    return list({one.key: one for one in found.values()}.values())


def find_object(db: Database, lot: int, key: str) -> LotObject:
    if not (found := [one for one in on_photo(db, lot, key) if one.key == key]):
        raise RetrieverError("The lot no longer has that object. Open the lot again.")
    return found[0]


def graded_as(db: Database, label: Correction) -> tuple[LotObject, Framing] | None:
    """The object that has this label, and how it was framed, in the newest lot that has it."""
    place = [label.hash.hex(), label.number, box_text(label.box)]
    found = _objects(db, "content = ? AND number = ? AND box IS ?", place)
    if not found:
        return None
    (lot,) = db.execute("SELECT lot FROM lot_objects WHERE id = ?", [max(found)]).fetchone()
    return found[max(found)], framing(db, lot)


def framing(db: Database, number: int) -> Framing:
    return Framing(**json.loads(*_row(db, number, "json_extract(about, '$.framing')")))


def _about(lot: LotRecord) -> str:
    nested = {"limits": list(map(asdict, lot.limits)), "framing": asdict(lot.framing)}
    return json.dumps({key: getattr(lot, key) for key in _ABOUT} | nested)


def save_about(db: Database, lot: LotRecord) -> None:
    """All but its objects and its forecast."""
    db.execute("UPDATE lots SET about = ?, summary = NULL WHERE id = ?", [_about(lot), lot.id])
    unlearned.advance(db)


def add_keys(db: Database, number: int, names: Iterable[str]) -> None:
    """Give these classes the digit keys that are still free."""
    about = json.loads(*_row(db, number, "about"))
    new = [name for name in dict.fromkeys(names) if name not in about["keys"]]
    if (keys := [*about["keys"], *new][:DIGIT_KEYS]) != about["keys"]:
        changed = json.dumps(about | {"keys": keys})
        db.execute("UPDATE lots SET about = ? WHERE id = ?", [changed, number])


def save(db: Database, lot: LotRecord, is_begun: bool) -> int:
    """Return its id. `is_begun` says that someone has looked since the forecast was made."""
    db.execute("DELETE FROM lot_objects WHERE lot = ?", [lot.id])
    number = db.execute(
        "INSERT OR REPLACE INTO lots VALUES (?, ?, ?, ?, NULL, ?, ?, ?)",
        [
            lot.id or None,
            _about(lot),
            json.dumps(lot.forecast.classes),
            is_begun,
            *documents.encoded(lot.forecast),
        ],
    ).lastrowid
    db.executemany(
        f"INSERT INTO lot_objects VALUES (NULL, ?{', ?' * len(LotObject._fields)})",
        ([number, *_encoded(one)] for one in lot.objects),
    )
    unlearned.advance(db)
    return int(number or 0)


def delete(db: Database, number: int) -> None:
    db.execute("DELETE FROM lots WHERE id = ?", [number])
    db.execute("DELETE FROM lot_objects WHERE lot = ?", [number])
    db.execute("DELETE FROM lot_answers WHERE lot = ?", [number])
    history.forget(db, history.lot_scope(number))


def begun(db: Database) -> list[int]:
    """The lots in which a person has checked something, the newest first."""
    return [n for (n,) in db.execute("SELECT id FROM lots WHERE is_begun ORDER BY id DESC")]


def earlier(db: Database, contents: Collection[str], sources: list[str]) -> list[LotRecord]:
    """Lots with just these photos, or in this place and mostly still there; the likeliest first."""
    rows = db.execute(
        f"""SELECT lot, count(DISTINCT content), json_extract(about, '$.sources'),
            (SELECT count(DISTINCT content) FROM lot_objects WHERE lot = lots.id)
        FROM lot_objects CROSS JOIN lots ON lots.id = lot WHERE content IN {EACH}
        GROUP BY lot ORDER BY 2 DESC, 4, lot DESC""",
        [json.dumps(list(contents))],
    )
    return [
        load(db, number)
        for number, shared, place, had in rows.fetchall()
        if shared == had == len(contents) or (json.loads(place) == sources and 2 * shared > had)
    ]


def names(db: Database) -> dict[int, str]:
    rows = db.execute("SELECT id, about FROM lots ORDER BY id")
    return {number: json.loads(about)["name"] for number, about in rows}


def summaries(db: Database) -> dict[int, Summary | None]:
    """By id. None for a lot that has changed since its summary was noted."""
    rows = db.execute("SELECT id, summary FROM lots")
    return {number: text and Summary.from_json(json.loads(text)) for number, text in rows}


def note_summary(db: Database, summary: Summary) -> None:
    db.execute(
        "UPDATE lots SET summary = ? WHERE id = ?", [json.dumps(asdict(summary)), summary.id]
    )


def follow_labels(db: Database, changed: Iterable[Correction]) -> None:
    """Bring the decisions in line with these labels having come or gone, in every lot."""
    by_photo: dict[bytes, list[Correction]] = {}
    for one in changed:
        by_photo.setdefault(one.hash, []).append(one)
    for content, touched in by_photo.items():
        labels, query = corrections.of_photo(db, content), "lot_objects WHERE content = ?"
        for (lot,) in db.execute(f"SELECT DISTINCT lot FROM {query}", [content.hex()]).fetchall():
            objects = _objects(db, "content = ? AND +lot = ?", [content.hex(), lot])
            # A photo that is in the lot twice has each of its objects twice.
            places = list(dict.fromkeys(one.place for one in objects.values()))
            found = zip(places, by_place(touched, places), decisions(labels, places), strict=True)
            now = {place: decision for place, own, decision in found if own}
            changes = [
                (decision, row)
                for row, one in objects.items()
                if (decision := now.get(one.place, one.decision)) != one.decision
            ]
            if changes:
                db.executemany("UPDATE lot_objects SET decision = ? WHERE id = ?", changes)
                db.execute("UPDATE lots SET is_begun = 1, summary = NULL WHERE id = ?", [lot])


def rename(db: Database, names: Mapping[str, str]) -> None:
    """A lot keeps the old names if the new ones would change what its limits say."""
    for number, about, classes in db.execute("SELECT id, about, classes FROM lots").fetchall():
        fields, classes = json.loads(about), json.loads(classes)
        decided = "SELECT DISTINCT decision FROM lot_objects WHERE lot = ? AND decision NOT NULL"
        answers = [name for (name,) in db.execute(decided, [number])]
        # Mending a misspelt answer is meant to change what is counted.
        among = classes + [one for one in answers if not any(is_slip(one, k) for k in classes)]
        limits = [LotLimit(**one).renamed(names, among) for one in fields["limits"]]
        if None in limits:
            continue
        fields["limits"] = [asdict(one) for one in limits if one]
        fields["keys"] = [names.get(name, name) for name in fields["keys"]]
        classes = [names.get(name, name) for name in classes]
        change = "UPDATE lots SET about = ?, classes = ?, summary = NULL WHERE id = ?"
        db.execute(change, [json.dumps(fields), json.dumps(classes), number])
        for column in ("label", "decision"):
            db.execute(
                f"UPDATE lot_objects SET {column} = value FROM json_each(?) "
                f"WHERE key = {column} AND lot = ?",
                [json.dumps(dict(names)), number],
            )
