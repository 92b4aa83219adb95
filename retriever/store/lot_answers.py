"""What was said of each object of a stored lot, so that it can be shown without grading again."""

import json
import zlib
from collections.abc import Collection, Sequence

import numpy as np

from retriever.defects.heat import HeatMap
from retriever.lots.record import LotObject, object_key
from retriever.results import Match, Region, Result
from retriever.store.database import EACH, Database

KEPT_MATCHES = 3


def save(db: Database, lot: int, results: Sequence[Result], staying: Collection[str]) -> None:
    """`results` has the most doubtful first. The objects in `staying` keep their answers."""
    db.execute(
        f"DELETE FROM lot_answers WHERE lot = ? AND object NOT IN {EACH}",
        [lot, json.dumps(list(staying))],
    )
    db.executemany(
        "INSERT OR IGNORE INTO lot_answers VALUES (?, ?, ?, ?, ?)",
        (
            (lot, object_key(one.content, one.number), rank, *_encoded(one))
            for rank, one in enumerate(results)
            if not one.is_empty
        ),
    )


def _encoded(result: Result) -> tuple[str, bytes | None]:
    heat, outline = result.heat, result.object.outline if result.object else None
    answer = (
        [result.confidence, result.reason, result.oddity, result.spot, result.photo_size],
        [[one.path, one.label, one.similarity] for one in result.matches[:KEPT_MATCHES]],
        None if outline is None else outline.ravel().tolist(),
        heat and [heat.values.shape, heat.to_photo.tolist()],
    )
    values = zlib.compress(heat.values.astype("<f2").tobytes()) if heat else None
    return json.dumps(answer, separators=(",", ":")), values


def load(db: Database, lot: int, objects: Sequence[LotObject]) -> list[Result]:
    """A result for each object. It carries no vectors, and its matches no ids."""
    rows = db.execute(
        f"SELECT object, answer, heat FROM lot_answers WHERE lot = ? AND object IN {EACH}",
        [lot, json.dumps([one.key for one in objects])],
    )
    stored = {key: (answer, heat) for key, answer, heat in rows}
    return [_decoded(one, *stored[one.key]) for one in objects]


def _decoded(one: LotObject, answer: str, values: bytes | None) -> Result:
    (confidence, reason, oddity, spot, photo_size), matches, outline, grid = json.loads(answer)
    heat = None
    if values:
        cells = np.frombuffer(zlib.decompress(values), "<f2").reshape(grid[0])
        heat = HeatMap(cells, np.array(grid[1]))
    corners = np.reshape(outline, (-1, 2)) if outline else None
    return Result(
        *(one.path, one.label, confidence, one.verdict, reason),
        matches=[Match(*match) for match in matches],
        object=Region(one.number, one.box, corners) if one.box else None,
        size=one.size,
        each_object=bool(one.number),
        content=one.content,
        flaw=one.flaw,
        file=one.path,
        oddity=oddity,
        spot=spot and tuple(spot),
        heat=heat,
        photo_size=tuple(photo_size),
    )


def ranked(db: Database, lot: int) -> list[str]:
    """The objects' keys, the oddest or least sure first."""
    rows = db.execute("SELECT object FROM lot_answers WHERE lot = ? ORDER BY rank", [lot])
    return [key for (key,) in rows]
