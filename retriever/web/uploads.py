"""Keep the photos that were dropped on the page in a folder beside the index."""

import os
import re
import unicodedata
from contextlib import suppress
from itertools import count
from pathlib import Path

from retriever.atomic import replacing
from retriever.errors import RetrieverError, UsageError
from retriever.imaging.scan import SUPPORTED, mark_as_output, suffix
from retriever.report.sorting import no_device

BATCH = r"^\d{4}-\d\d-\d\d-[0-9a-f]{8}$"
"""The name of one lot's folder, which the page draws."""

STEM_BYTES = 150


def folder_of(index: Path, batch: str) -> Path:
    return index.with_name(f"{index.name}-lots") / batch


def batch_of(index: Path, sources: list[str]) -> str | None:
    """For a lot whose photos were dropped on the page."""
    batch = os.path.basename(sources[0])
    is_dropped = re.match(BATCH, batch) and sources == [str(folder_of(index, batch))]
    return batch if is_dropped else None


def keep(index: Path, batch: str, name: str, content: bytes) -> None:
    """Another photo of the same name gets a number. The same photo again is kept once."""
    folder, (stem, ending) = folder_of(index, batch), safe_name(name)
    try:
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            mark_as_output(folder.parent)  # In case the index lies in a folder that it indexes.
        for number in count(1):
            path = folder / (f"{stem}{ending}" if number == 1 else f"{stem} ({number}){ending}")
            if not path.exists():
                with suppress(FileExistsError), replacing(path, is_new=True) as file:
                    file.write(content)
            if path.read_bytes() == content:
                return
    except OSError as error:
        raise RetrieverError(f"Cannot keep {name} in {folder}: {error.strerror}.") from error


def safe_name(name: str) -> tuple[str, str]:
    r"""A stem and an ending that name a plain, visible file on every system.

    >>> safe_name("..\\a/.b:c.JPG"), safe_name("nul.png"), safe_name(".png")
    (('b_c', '.JPG'), ('_nul', '.png'), ('photo', '.png'))
    """
    if suffix(name) not in SUPPORTED:
        raise UsageError("That is no type of photo that retriever reads.")
    stem, _, ending = re.split(r"[/\\]", name)[-1].rpartition(".")
    stem = "".join(
        "_" if one in '<>:"|?*' or unicodedata.category(one)[0] == "C" else one for one in stem
    )
    stem = stem.encode()[:STEM_BYTES].decode(errors="ignore").strip(". ") or "photo"
    return no_device(stem), f".{ending}"
