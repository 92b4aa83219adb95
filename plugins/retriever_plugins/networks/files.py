"""Find a publisher's file on this machine or fetch it, and check it."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from retriever import WeightsError, replacing


@dataclass(frozen=True)
class Published:
    """A file on the model hub. `what` it holds and its `megabytes` are for messages."""

    repository: str
    revision: str
    sha256: str
    name: str = "model.safetensors"
    what: str = "weights"
    megabytes: int | None = None

    @property
    def title(self) -> str:
        return f"the {self.what} of {self.repository}"

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix

    @property
    def in_cache(self) -> Path:
        return in_cache(f"{self.sha256[:16]}{self.suffix}")

    def find(self) -> Path:
        """A sound copy: the user's, one that this or another program downloaded, or a new one."""
        if folder := os.environ.get("RETRIEVER_WEIGHTS"):
            return self._in_folder(Path(folder))
        return self._cached() or self._downloaded()

    def is_at_hand(self) -> bool:
        """Whether `find` would succeed without a download."""
        try:
            return bool(self.find() if os.environ.get("RETRIEVER_WEIGHTS") else self._cached())
        except WeightsError:
            return False

    def _cached(self) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        theirs = try_to_load_from_cache(self.repository, self.name, revision=self.revision)
        copies = [self.in_cache, *([Path(theirs)] if isinstance(theirs, str) else [])]
        return self._first_sound(copies)

    def kept(self) -> Path:
        """A sound copy in our own cache, for a small file that is needed at every use."""
        if not self._first_sound([self.in_cache]) and (found := self.find()) != self.in_cache:
            with saving(self.in_cache) as file:
                file.write(found.read_bytes())
        return self.in_cache

    def _first_sound(self, paths: Iterable[Path]) -> Path | None:
        for path in paths:
            with contextlib.suppress(OSError), path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() == self.sha256:
                    return path
        return None

    def _in_folder(self, folder: Path) -> Path:
        files = sorted(file for file in folder.rglob(f"*{self.suffix}") if file.is_file())
        if not files:
            raise WeightsError(
                f"RETRIEVER_WEIGHTS names {folder}, which has no {self.suffix} file. Put "
                f"{self.name} from huggingface.co/{self.repository} there."
            )
        if found := self._first_sound(files):
            return found
        raise WeightsError(
            f"No file in {folder} has the SHA-256 of {self.title}. Put its {self.name} from "
            f"huggingface.co there, under any name that ends in {self.suffix}."
        )

    def _downloaded(self) -> Path:
        from retriever_plugins.networks.download import download

        size = f" ({self.megabytes} MB)" if self.megabytes else ""
        notice, digest = f"Downloading {self.title}{size}, once.", hashlib.sha256()
        chunks = download(self.repository, self.name, self.revision, notice)
        with saving(self.in_cache) as file, contextlib.closing(chunks):
            for chunk in self._explaining_failure(chunks):
                digest.update(chunk)
                file.write(chunk)
            if digest.hexdigest() != self.sha256:
                raise self._failure("what came has the wrong SHA-256, and was not kept")
        return self.in_cache

    def _explaining_failure(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        try:
            yield from chunks
        except Exception as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise self._failure(cause or "no answer") from error

    def _failure(self, cause: str) -> WeightsError:
        return WeightsError(
            f"Cannot download {self.title} ({cause}). Connect once, or set RETRIEVER_WEIGHTS to a "
            f"folder that holds its {self.name}."
        )


def in_cache(name: str) -> Path:
    folder = os.environ.get("RETRIEVER_CACHE")
    return Path(folder or user_cache_path("retriever", appauthor=False), name)


@contextlib.contextmanager
def saving(path: Path) -> Iterator[BinaryIO]:
    try:
        with replacing(path) as file:
            yield file
    except OSError as error:
        raise WeightsError(
            f"Cannot write {path}: {error.strerror}. Set RETRIEVER_CACHE to a writable folder."
        ) from error
