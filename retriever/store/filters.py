"""The references of some classes, folders and dates."""

import json
import os
from collections.abc import Iterable, Sequence
from datetime import datetime

from retriever.imaging.framing import Framing
from retriever.store.database import EACH, Database, id_list
from retriever.store.records import framing_key

_IN_FOLDER = "(m.path >= ? AND m.path < ?)"
# The camera's clock has no time zone, so the file's time is taken as local time too.
_DATE = """(SELECT ifnull(
        nullif(taken, ''), datetime(nullif(mtime, 0) / 1e9, 'unixepoch', 'localtime'))
    FROM pictures p CROSS JOIN photos ON photos.id = p.photo CROSS JOIN files f ON f.id = m.file
    WHERE p.id = m.picture)"""


def passing(
    db: Database,
    labels: Sequence[str],
    folders: Sequence[str],
    after: datetime | None,
    before: datetime | None,
) -> list[int]:
    """Ids in rising order. What is empty or None rules out nothing."""
    conditions, values = ["TRUE"], list[object]()
    if labels:
        conditions.append(f"m.label IN {EACH}")
        values.append(json.dumps(list(labels)))
    if folders:
        conditions.append(f"({' OR '.join([_IN_FOLDER] * len(folders))})")
        values += [bound for folder in folders for bound in _bounds(folder)]
    for sign, when in ((">=", after), ("<", before)):
        if when:
            conditions.append(f"{_DATE} {sign} ?")
            values.append(str(when))
    query = f"SELECT m.id FROM members m WHERE {' AND '.join(conditions)} ORDER BY m.id"
    return [number for (number,) in db.execute(query, values)]


def has_undated(db: Database, framing: Framing) -> bool:
    """Whether some file has yet to be read for its date, which format 1 did not keep."""
    query = """SELECT 1 FROM photos INDEXED BY photos_to_date CROSS JOIN files f USING (hash)
        WHERE taken IS NULL AND framing = ? AND f.state = 'present' AND f.root NOT NULL"""
    return bool(db.execute(f"{query} LIMIT 1", [framing_key(framing)]).fetchone())


def has_any_in(db: Database, folder: str) -> bool:
    query = f"SELECT 1 FROM members m WHERE {_IN_FOLDER} LIMIT 1"
    return bool(db.execute(query, _bounds(folder)).fetchone())


def folders(db: Database) -> set[str]:
    """Those that a reference lies directly in."""
    return {
        os.fsdecode(os.path.dirname(path)) for (path,) in db.execute("SELECT path FROM members")
    }


def count_showing(db: Database, pictures: Iterable[int]) -> int:
    """Identical files are one picture, but a reference each."""
    query = f"SELECT count(*) FROM members WHERE picture IN {EACH}"
    return int(db.execute(query, id_list(pictures)).fetchone()[0])


def _bounds(folder: str) -> list[bytes]:
    """Every path under the folder sorts between these."""
    start = os.fsencode(folder.rstrip(os.sep))
    return [start + os.sep.encode(), start + bytes([ord(os.sep) + 1])]
