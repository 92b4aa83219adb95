"""What ties a file to its place, apart from its content: links, sidecars, labels and a wish."""

import os
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from retriever.errors import UsageError
from retriever.imaging.scan import is_within
from retriever.imaging.sidecars import Sidecars
from retriever.store import corrections, files
from retriever.store.database import Database
from retriever.store.references import IndexedFile

# Why one of identical files is kept, for each part of `Ties.claim`.
CLAIMS = (
    "the file itself, not a link",
    "in a folder that you prefer",
    "is linked under another name",
    "is in a labels sheet",
    "lies beside its RAW file",
    "has a sidecar",
    "the oldest of identical files",
)


class Ties:
    """`linked` collects the files with another name, which removal would break or not free."""

    def __init__(self, db: Database, prefer: Sequence[str] = ()) -> None:
        self.linked: set[str] = set()
        self.sidecars = Sidecars()
        self._prefer, self._places = prefer, cache(self._places_of)
        self._labelled = {one.hash for one in corrections.every(db)}
        self._in_sheet = {
            str(Path(root.path, path)): row[0]
            for root in files.roots(db)
            for path, row in root.labelling.rows.items()
        }

    def check_preferred(self, paths: Collection[str]) -> None:
        """A slip in a folder's name must not pass for having no wish."""
        used = {place for path in paths for place in self._places(os.path.dirname(path))}
        for place, folder in enumerate(self._prefer):
            if place not in used:
                raise UsageError(f"{folder} is to be preferred, but holds no indexed image.")

    def _places_of(self, folder: str) -> list[int]:
        """Which of the preferred folders hold this one, under its own name or a link's."""
        return [
            place
            for place, preferred in enumerate(self._prefer)
            for form in (os.path.abspath, os.path.realpath)
            if is_within(os.path.normcase(form(folder)), os.path.normcase(form(preferred)))
        ]

    def rank(self, path: str) -> int:
        """Lower in a folder that is preferred more."""
        return min(self._places(os.path.dirname(path)), default=len(self._prefer))

    def claim(self, entry: IndexedFile) -> tuple[int, ...]:
        """Of identical files, the one with the lowest is kept."""
        return (
            os.path.islink(entry.path),
            self.rank(entry.path),
            entry.path not in self.linked,
            not self._in_sheet.get(entry.path),
            not self.sidecars.is_beside_raw(entry.path),
            -len(self.sidecars.of(entry.path)),
            entry.mtime,
        )

    def why_before(self, entry: IndexedFile, other: IndexedFile) -> str:
        parts = zip(CLAIMS, self.claim(entry), self.claim(other), strict=True)
        return next((why for why, a, b in parts if a != b), "the first of identical files")

    def loss(self, path: str, content: bytes, kept: str, kept_content: bytes) -> str | None:
        """Why a file must stay although the one at `kept` holds all its picture; None if not."""
        if path in self.linked:
            return "is linked under another name"
        if content != kept_content and content in self._labelled:
            return "has a label that you gave it"
        if (label := self._in_sheet.get(path)) and label != self._in_sheet.get(kept):
            return "has its own label in a labels sheet"
        if sidecar := self.sidecars.unmatched(path, kept):
            return f"has its own sidecar, {sidecar}"
        if self.rank(path) < self.rank(kept):
            return "in a folder that you prefer, but a better copy lies elsewhere"
        return None
