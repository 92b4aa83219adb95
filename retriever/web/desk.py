"""What the routes work with. All that must last is in the index, so a restart loses nothing."""

import logging
import os
import shlex
from contextlib import suppress
from dataclasses import replace
from logging.handlers import BufferingHandler
from typing import Annotated
from urllib.parse import urlsplit
from urllib.request import url2pathname

from fastapi import Depends, Request

from retriever.answering import keeping
from retriever.answering.keeping import LotQuery
from retriever.answering.snapshot import Reader
from retriever.errors import RetrieverError, UsageError
from retriever.imaging.framing import Framing
from retriever.index import Index
from retriever.lots.record import LotRecord
from retriever.progress import Progress, quietly
from retriever.store import lots
from retriever.store.database import Store
from retriever.web.refitter import Refitter

MOST_WARNINGS = 100
log = logging.getLogger("retriever")


class Desk:
    """`options` are those of `serve`. `grading` tells how far a lot has got, while one is graded.

    It has a connection of its own, so that a label does not queue behind queries.
    """

    def __init__(self, index: Index, options: LotQuery) -> None:
        self.index, self.options = index, options
        self.store = Store(index.path, follows=True)
        self.reader = Reader(self.store, index.plugins)
        self.refitter = Refitter(self.store, index.plugins)
        self.grading: tuple[str, int, int] | None = None

    @property
    def framing(self) -> Framing:
        """For a photo or lot of which nothing else is said."""
        return self.options.framing(self.index.framing)

    def lot(self, number: int) -> LotRecord:
        with self.store.reading() as db:
            return lots.load(db, number)

    def grade(self, query: LotQuery, progress: Progress = quietly) -> tuple[int, list[str]]:
        """Grade and store a lot. Returns its number, and the warnings."""

        def report(stage: str, done: int, total: int) -> None:
            self.grading = stage, done, total
            progress(stage, done, total)

        with self.refitter.paused():  # A publication would make the grading start over.
            log.addHandler(warnings := BufferingHandler(MOST_WARNINGS))
            try:
                lot = keeping.grade(self.reader, query, report)
                if len(lot.record.objects) == 1 and not lot.record.id:  # Stored only if named.
                    lot = keeping.grade(self.reader, replace(query, name=lot.record.name), report)
            finally:
                self.grading = None
                log.removeHandler(warnings)
        if not lot.record.objects:
            path, cause = next(iter(lot.record.not_graded.items()))
            raise UsageError(f"Nothing could be graded. {path}: {cause}.")
        if not lot.record.id:
            raise RetrieverError(f"The lot cannot be stored in {self.store.name}. Is it read-only?")
        return lot.record.id, [one.getMessage() for one in warnings.buffer]

    def close(self) -> None:
        self.refitter.close()
        self.store.close()


def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]


def pasted_path(text: str) -> str:
    """A path as file managers and terminals copy it: quoted, escaped, or as an address."""
    bare = text.strip().strip("\"'\u201c\u201d\u2018\u2019\u202a")
    readings = [text, bare]
    with suppress(ValueError):
        readings += [url2pathname(urlsplit(bare).path)] * bare.startswith("file:")
        readings += [" ".join(shlex.split(text))]
    for path in map(os.path.expanduser, readings):
        if os.path.exists(path):
            return path
    raise UsageError(f"There is no folder or photo at {os.path.abspath(bare)}.")
