"""Write an output file whole or not at all, and never over a photo."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from retriever.errors import RetrieverError, UsageError
from retriever.imaging.scan import is_own_picture


def check_output(path: Path, *suffixes: str) -> None:
    """Refuse a name before the work is done."""
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{path} must end in {' or '.join(suffixes)}.")
    if path.suffix.lower() == ".png" and path.is_file():
        with path.open("rb") as file:
            if not is_own_picture(file.read(256)):
                raise UsageError(
                    f"{path} is a picture that retriever did not draw. Name another file."
                )


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
            with Path(scratch, path.name).open("wb") as file:
                yield file
            os.replace(file.name, path)
    except OSError as error:
        raise RetrieverError(f"Cannot write {path}: {error.strerror}.") from error


def save(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)
