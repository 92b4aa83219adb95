"""Roots, and the files known under them. A changed row is `stale` until it is published."""

import json
import os
from collections.abc import Iterable

import numpy as np

from retriever.results import Skipped
from retriever.store.database import EACH, Database, id_list
from retriever.store.records import File, Labelling, Root


def full_path(root: bytes | None, relative: bytes) -> str:
    """A kept picture has no root, and goes by the path that its photo had."""
    path = os.fsdecode(relative)
    if root is None:
        return path
    return os.fsdecode(root).rstrip(os.sep) + os.sep + path.replace("/", os.sep)


def roots(db: Database) -> list[Root]:
    rows = db.execute("SELECT id, path, labelling FROM roots ORDER BY path")
    return [Root(n, os.fsdecode(path), Labelling(**json.loads(how))) for n, path, how in rows]


def root_paths(db: Database) -> list[str]:
    return [os.fsdecode(path) for (path,) in db.execute("SELECT path FROM roots ORDER BY path")]


def save_root(db: Database, path: str, labelling: Labelling) -> int:
    row = os.fsencode(path), json.dumps(vars(labelling))
    db.execute(
        "INSERT INTO roots (path, labelling) VALUES (?, ?) ON CONFLICT (path) "
        "DO UPDATE SET labelling = excluded.labelling WHERE labelling != excluded.labelling",
        row,
    )
    return int(db.execute("SELECT id FROM roots WHERE path = ?", row[:1]).fetchone()[0])


def drop_root(db: Database, root: int) -> None:
    db.execute("UPDATE files SET state = 'gone', stale = 1 WHERE root = ?", [root])
    db.execute("DELETE FROM roots WHERE id = ?", [root])


def under(db: Database, root: int) -> dict[str, File]:
    """The root's files by relative path."""
    rows = db.execute(
        f"SELECT path, {', '.join(File._fields)} FROM files WHERE root = ? AND state != 'gone'",
        [root],
    )
    return {os.fsdecode(row[0]): File._make(row[1:]) for row in rows}


def ids_within(db: Database, root: int, path: str) -> list[int]:
    """The supported files that are this relative path, or lie under it."""
    name = os.fsencode(path)
    rows = db.execute(
        "SELECT id FROM files WHERE root = ? AND state IN ('present', 'removed') "
        "AND (path = ? OR substr(path, 1, ?) = ?)",
        [root, name, len(name) + 1, name + b"/"],
    )
    return [number for (number,) in rows]


def add(db: Database, root: int | None, new: Iterable[tuple[str, File]]) -> None:
    db.executemany(
        f"INSERT INTO files (root, path, {', '.join(File._fields[1:])}, stale) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 1)",
        ((root, os.fsencode(path), *file[1:]) for path, file in new),
    )


def update(db: Database, changed: Iterable[File]) -> None:
    db.executemany(
        "UPDATE files SET label = ?, grouping = ?, state = ?, problem = ?, stale = 1 WHERE id = ?",
        ((file.label, file.grouping, file.state, file.problem, file.id) for file in changed),
    )


def set_state(db: Database, ids: Iterable[int], state: str) -> None:
    db.execute(
        f"UPDATE files SET state = ?, problem = NULL, stale = 1 WHERE id IN {EACH}",
        [state, *id_list(ids)],
    )


def set_problems(db: Database, problems: Iterable[tuple[int, str]]) -> None:
    db.executemany("UPDATE files SET problem = ?2 WHERE id = ?1", problems)


def forgive_references(db: Database) -> None:
    """Forget why published files failed under choices that were then given up."""
    db.execute(
        "UPDATE files SET problem = NULL WHERE problem NOT NULL "
        "AND EXISTS (SELECT 1 FROM members WHERE file = files.id)"
    )


def described_sizes(db: Database) -> set[int]:
    """A new file of any other size cannot be one that moved."""
    return {
        size for (size,) in db.execute("SELECT DISTINCT size FROM files WHERE hash IS NOT NULL")
    }


def unlabelled(db: Database, count: int) -> list[str]:
    """Some paths from all over the indexed folders; none if most files have labels."""
    present = "files f CROSS JOIN roots r ON r.id = f.root WHERE state = 'present'"
    total, labelled = db.execute(f"SELECT count(*), count(label) FROM {present}").fetchone()
    if 2 * labelled >= total:
        return []
    # Not by id, which depends on the order in which the system lists a folder.
    rows = db.execute(
        f"""SELECT root, path FROM (SELECT r.path root, f.path,
            row_number() OVER (ORDER BY f.path, r.path) - 1 place FROM {present})
        WHERE place IN {EACH}""",
        id_list(((2 * np.arange(count) + 1) * total // (2 * count)).tolist()),
    )
    return [full_path(*row) for row in rows]


def pending(db: Database) -> int:
    """How many files wait to be published."""
    query = "SELECT count(*) FROM files WHERE stale AND state = 'present' AND problem IS NULL"
    return int(db.execute(query).fetchone()[0])


def troubles(db: Database) -> tuple[list[Skipped], list[str]]:
    """The files that were skipped, and those of an unsupported type."""
    rows = db.execute(
        "SELECT r.path, f.path, state, problem FROM files f LEFT JOIN roots r ON r.id = f.root "
        "WHERE problem IS NOT NULL"
    )
    found = sorted((full_path(root, path), state, cause) for root, path, state, cause in rows)
    return (
        [Skipped(path, cause) for path, state, cause in found if state == "present"],
        [path for path, state, _ in found if state == "unsupported"],
    )


def located(db: Database) -> set[tuple[str, bytes, str | None]]:
    """The path, hash and class of each file. One that has not been read has an empty hash."""
    rows = db.execute(
        """SELECT r.path, f.path, ifnull(hash, x''), coalesce(class, f.label) FROM files f
        CROSS JOIN roots r ON r.id = f.root
        LEFT JOIN classes ON classes.label = f.label AND classes.state != 'former'
        WHERE f.state = 'present'"""
    )
    return {(full_path(root, path), content, label) for root, path, content, label in rows}


def paths_of(db: Database, content: bytes) -> list[str]:
    """The indexed files that have this hash."""
    rows = db.execute(
        "SELECT r.path, f.path FROM files f CROSS JOIN roots r ON r.id = f.root "
        "WHERE hash = ? AND state = 'present'",
        [content],
    )
    return [full_path(*row) for row in rows]
