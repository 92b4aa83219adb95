"""A folder that a lot is sorted into. It lists our copies, to tell them from a person's files."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from retriever.atomic import replacing
from retriever.imaging.scan import is_within, mark_as_output
from retriever.study import transfer

LIST_NAME = ".retriever-sorted"
ASIDE = ("review", "unknown")


class SortedFolder:
    """Holds one copy of each picture. Call `save` when done, also after an error."""

    def __init__(self, folder: Path, apart: Sequence[str]) -> None:
        """`apart` are the real paths of the lot and the references, which hold no copies."""
        self.folder, self._apart = folder, apart
        self._copies: dict[str, list[str]] = {}
        with suppress(OSError, ValueError):  # Without the list, every file counts as a person's.
            self._copies = dict(json.loads((folder / LIST_NAME).read_bytes()))
        self._others: dict[int, list[str]] | None = None
        self._digests: dict[str, str] = {}

    @property
    def copies(self) -> set[str]:
        """Their real paths."""
        return {os.path.realpath(self.folder / one[0]) for one in self._copies.values()}

    def place(self, key: str, subfolder: str, name: str, data: bytes) -> bool:
        """Copy the picture that `key` stands for, in place of our earlier copy of it.

        False if a person has put it in another subfolder, or edited it there; it then stays.
        """
        digest = hashlib.sha256(data).hexdigest()
        old, old_digest, old_size = self._copies.get(key, ("", digest, str(len(data))))
        is_there = bool(old) and (self.folder / old).is_file() and self._is_inside(old)
        if is_there and self._digest(old) != old_digest:
            return os.path.dirname(old) == subfolder
        if is_there and (os.path.dirname(old), old_digest) == (subfolder, digest):
            return True
        if not is_there and (moved := self._found(int(old_size), old_digest)):
            return os.path.dirname(moved) == subfolder
        self._copies[key] = [self._write_new(subfolder, name, data), digest, str(len(data))]
        if is_there:
            (self.folder / old).unlink()
        return True

    def save(self) -> None:
        with replacing(self.folder / LIST_NAME) as file:
            file.write(json.dumps(self._copies).encode())

    def _is_inside(self, path: str) -> bool:
        return (self.folder / path).resolve().is_relative_to(self.folder.resolve())

    def _digest(self, path: str) -> str:
        if path not in self._digests:
            self._digests[path] = transfer.digest(self.folder / path)
        return self._digests[path]

    def _found(self, size: int, digest: str) -> str | None:
        """A file with this content that lay in a subfolder before, and is no listed copy."""
        if self._others is None:
            self._others, ours = {}, {one[0] for one in self._copies.values()}
            real = self.folder.resolve()
            for file in real.glob("*/**/*"):
                path = file.relative_to(real).as_posix()
                is_apart = any(is_within(str(file), other) for other in self._apart)
                if path not in ours and not is_apart and file.is_file():
                    self._others.setdefault(file.stat().st_size, []).append(path)
        return next((p for p in self._others.get(size, []) if self._digest(p) == digest), None)

    def _write_new(self, subfolder: str, name: str, data: bytes) -> str:
        """Under a free name, which is returned."""
        if not (target := self.folder / subfolder).exists():
            target.mkdir(parents=True)
            if subfolder in ASIDE:  # So that indexing the sorted lot makes no classes of them.
                mark_as_output(target)
        stem, suffix = os.path.splitext(name)
        for number in count(2):
            with suppress(FileExistsError):
                if not os.path.lexists(target / name):
                    with replacing(target / name, is_new=True) as file:
                        file.write(data)
                    break
            name = f"{stem} ({number}){suffix}"
        self._digests.pop(f"{subfolder}/{name}", None)
        return f"{subfolder}/{name}"
