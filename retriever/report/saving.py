"""The one rule for outputs: replace only our own, and only if no one's work goes with it.

A file is our own if its hash is in the user's state folder. That holds for every type of file,
wherever it has been moved, and stops holding at the first edit.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_state_path

from retriever.atomic import replacing
from retriever.errors import RetrieverError, UsageError
from retriever.study.transfer import digest

Loss = Callable[[Path], str | None]
"""Says what replacing an edited file would lose; None if nothing."""


def _anything(path: Path) -> str:
    return "is not as retriever wrote it"


def check_suffix(path: Path, *suffixes: str) -> None:
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{path} must end in {' or '.join(suffixes)}.")


def check_output(path: Path, *suffixes: str, loss: Loss = _anything) -> None:
    """Refuse a name before the work is done."""
    if suffixes:
        check_suffix(path, *suffixes)
    with _explained(path):
        if not path.exists():
            return
        if not path.is_file():
            raise RetrieverError(f"{path} is not a file. Name another.")
        if path.stat().st_size and not _receipt(path).exists() and (lost := loss(path)):
            raise RetrieverError(f"{path} {lost}, so it stays. Delete it, or name another file.")


@contextmanager
def writing(path: Path, loss: Loss = _anything) -> Iterator[BinaryIO]:
    """The file is written whole or not at all."""
    with _explained(path), replacing(path) as file:
        yield file
        check_output(path, loss=loss)  # It may have been edited while the work was done.
    with suppress(OSError):  # Without a receipt the file merely counts as someone's own.
        (receipt := _receipt(path)).parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def save(path: Path, data: bytes, loss: Loss = _anything) -> None:
    with writing(path, loss) as file:
        file.write(data)


def _receipt(path: Path) -> Path:
    return user_state_path("retriever", appauthor=False) / "outputs" / digest(path)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RetrieverError(f"Cannot write {path}: {error.strerror}.") from error
