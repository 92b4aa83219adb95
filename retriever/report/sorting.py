"""Copy a lot into a folder for each class. Nothing is moved or overwritten."""

import os
import re
from collections import Counter
from itertools import count, groupby
from pathlib import Path

from retriever.answering.lot import Lot
from retriever.errors import ImageError, RetrieverError
from retriever.imaging.decode import read_file
from retriever.imaging.framing import Framing, frame
from retriever.imaging.scan import mark_as_output
from retriever.index import Index
from retriever.results import Result

ASIDE = ("review", "unknown")
_FORBIDDEN = re.compile(r'[<>:"\\|?*\x00-\x1f\x7f]|^\.|[. ]$')
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def sort_into(index: Index, lot: Lot, folder: Path) -> Counter[str]:
    """Return how many went into each subfolder. Objects are saved as crops that keep their size."""
    results = [one for part in lot.by_photo.values() for one in part if not one.is_empty]
    counts: Counter[str] = Counter()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            mark_as_output(folder)
        placed = zip(results, _subfolders(index, results), strict=True)
        for _, group in groupby(placed, key=lambda pair: pair[0].query):
            pairs = list(group)
            for (_, name), file in zip(pairs, _files([one for one, _ in pairs]), strict=True):
                target = folder / name
                if not target.exists():
                    target.mkdir(parents=True)
                    if name in ASIDE:  # So that indexing the sorted lot makes no classes of them.
                        mark_as_output(target)
                _write_new(target, *file)
                counts[name] += 1
    except OSError as error:
        raise RetrieverError(
            f"Cannot write {error.filename or folder}: {error.strerror}."
        ) from error
    return counts


def _subfolders(index: Index, results: list[Result]) -> list[str]:
    if index.classes:
        return [
            _as_folder(one.label) if one.verdict == "accept" and one.label else one.verdict
            for one in results
        ]
    groups = iter(index.look_alikes([one for one in results if not one.flaw]))
    return [one.verdict if one.flaw else f"group-{next(groups) + 1}" for one in results]


def _as_folder(label: str) -> str:
    """A relative path that stays inside the folder, and that every system allows."""
    parts = [_FORBIDDEN.sub("_", part[:60]) or "_" for part in label.split("/")]
    path = "/".join(f"_{part}" if _RESERVED.fullmatch(part) else part for part in parts)
    return f"class-{path}" if parts[0].lower() in ASIDE else path


def _files(results: list[Result]) -> list[tuple[str, bytes]]:
    """The name and content for each result of one photo."""
    first, name = results[0], os.path.basename(results[0].query)
    try:
        data = read_file(first.query)
        if not first.each_object:
            return [(name, data)] * len(results)
        scale = next((one.size.mm_per_pixel for one in results if one.size), None)
        pieces = {piece.number: piece for piece in frame(data, Framing(True, scale)).pieces}
        stem = Path(name).stem
        return [(f"{stem}-{one.number}.png", pieces[one.number].cutout.to_png()) for one in results]
    except (ImageError, KeyError) as error:
        raise ImageError(f"{first.query} changed while it was being graded.") from error


def _write_new(folder: Path, name: str, data: bytes) -> None:
    """Under a free name, unless the same picture is there already."""
    stem, suffix = os.path.splitext(name)
    for number in count(1):
        path = folder / (name if number == 1 else f"{stem} ({number}){suffix}")
        try:
            with path.open("xb") as file:
                file.write(data)
            return
        except FileExistsError:
            if path.is_file() and path.read_bytes() == data:
                return
