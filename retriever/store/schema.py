"""The tables, as the migrations that make them. A released migration never changes."""

import sqlite3

from sqlite_utils import Database, Migrations

from retriever.store.database import APPLICATION_ID
from retriever.store.format_2 import migrate

migrations = Migrations("retriever")


@migrations()
def format_1(db: Database) -> None:
    def table(name: str, unique: tuple[str, ...] = (), /, **columns: type) -> None:
        db.table(name).create(columns, pk=next(iter(columns)))
        if unique:
            db.table(name).create_index(unique, unique=True)

    table("documents", name=str, structure=str, arrays=bytes, checksum=int)
    table("roots", ("path",), id=int, path=bytes, labelling=str)
    table(
        "files",
        id=int,
        root=int,
        path=bytes,
        size=int,
        mtime=int,
        hash=bytes,
        label=str,
        grouping=str,
        state=str,
        problem=str,
        stale=int,
    )
    table(
        "corrections",
        ("hash", "number"),
        id=int,
        hash=bytes,
        number=int,
        box=str,
        label=str,
        path=bytes,
        kept_hash=bytes,
        kept=bytes,
        saved=str,
    )
    table("definitions", ("definition",), id=int, definition=str, dtype=str, length=int)
    table(
        "photos",
        ("hash", "framing"),
        id=int,
        hash=bytes,
        framing=str,
        width=int,
        height=int,
        fingerprint=bytes,
    )
    table("pictures", ("photo", "number"), id=int, photo=int, number=int, box=str, ground=bytes)
    table("vectors", ("picture", "definition"), id=int, picture=int, definition=int, data=bytes)
    table(
        "members",
        id=int,
        file=int,
        picture=int,
        path=bytes,
        number=int,
        label=str,
        grouping=str,
        corrected=int,
        cell=int,
        list=int,
    )
    table("points", member=int, data=bytes)
    table("lists", id=int, members=bytes, codes=bytes, checksum=int)
    for name, columns in (
        ("files", ("root", "hash")),
        ("members", ("file", "picture", "label", "cell")),
        ("corrections", ("kept_hash",)),
    ):
        for column in columns:
            db.table(name).create_index([column])
    db.execute("CREATE INDEX stale_files ON files (id) WHERE stale")
    db.execute("CREATE INDEX troubled_files ON files (id) WHERE problem IS NOT NULL")
    db.execute("CREATE INDEX corrected_members ON members (file) WHERE corrected")
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute("PRAGMA user_version = 1")


@migrations()
def format_2(db: Database) -> None:
    migrate(db.conn)


def bring_up_to_date(connection: sqlite3.Connection) -> None:
    migrations.apply(Database(connection, execute_plugins=False, recursive_triggers=False))
