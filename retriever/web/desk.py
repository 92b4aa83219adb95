"""What the routes work with. All that must last is in the index, so a restart loses nothing."""

from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Request

from retriever.answering import keeping
from retriever.answering.lot_request import LotQuery
from retriever.answering.snapshot import Reader
from retriever.errors import RetrieverError, UsageError
from retriever.imaging.framing import Framing
from retriever.index import Index
from retriever.lots.record import LotRecord
from retriever.progress import Progress, quietly
from retriever.store import lots
from retriever.store.database import Store
from retriever.web.refitter import Refitter
from retriever.web.warned import warnings_of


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

        # A refit would publish, and so make the grading start over.
        with self.refitter.paused(), warnings_of(self.index) as warnings:
            try:
                lot = keeping.grade(self.reader, query, report)
                if len(lot.record.objects) == 1 and not lot.record.id:  # Stored only if named.
                    lot = keeping.grade(self.reader, replace(query, name=lot.record.name), report)
            finally:
                self.grading = None
        if not lot.record.objects:
            path, cause = next(iter(lot.record.not_graded.items()))
            raise UsageError(f"Nothing could be graded. {path}: {cause}.")
        if not lot.record.id:
            raise RetrieverError(f"The lot cannot be stored in {self.store.name}. Is it read-only?")
        return lot.record.id, warnings

    def close(self) -> None:
        self.refitter.close()
        self.store.close()


def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]
