"""Copy a lot into a folder for each class. The lot itself is not touched."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from retriever.answering.lot import by_photo
from retriever.errors import ImageError, RetrieverError, UsageError
from retriever.imaging.decode import read_file
from retriever.imaging.framing import Framing, frame
from retriever.imaging.scan import is_passed_over, is_within, mark_as_output
from retriever.index import Index
from retriever.report.sorted_folder import ASIDE, SortedFolder
from retriever.results import Result
from retriever.text import short_path

_FORBIDDEN = re.compile(r'[<>:"\\|?*\x00-\x1f\x7f]|^\.|[. ]$')
_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[\d¹²³]) *(\..*)?", re.IGNORECASE)


def check_target(
    index: Index, given: Sequence[str], folder: Path, subfolders: Iterable[str] = ()
) -> None:
    """Refuse a folder whose copies would be taken for more of the lot, or for references."""
    real = folder.resolve()
    is_fresh = not real.exists()
    watched = {os.path.realpath(path): "the lot" for path in given if os.path.isdir(path)}
    watched |= dict.fromkeys(index.roots, "the reference")
    for path, what in watched.items():
        for target in (real, *((real / name).resolve() for name in subfolders)):
            between = [one for one in (target, *target.parents) if Path(path) in one.parents]
            is_hidden = any(is_passed_over(one) or (one == real and is_fresh) for one in between)
            if is_within(str(target), path) and not is_hidden:
                raise UsageError(
                    f"Sorting into {folder} would add copies to {what}, {short_path(path)}. "
                    "Name a new folder."
                )
    if any(
        os.path.isfile(path) and Path(path).absolute().parent.resolve() == real for path in given
    ):
        raise UsageError(f"{folder} holds the lot itself. Name a new folder to sort into.")


def sort_into(
    index: Index, graded: list[Result], given: Sequence[str], folder: Path
) -> Counter[str | None]:
    """Return how many went into each subfolder, and under None how many a person had moved.

    Objects are saved as crops that keep their size.
    """
    results = [one for part in by_photo(graded).values() for one in part if not one.is_empty]
    counts: Counter[str | None] = Counter()
    seen: Counter[str] = Counter()
    try:
        subfolders = _subfolders(index, results)
        check_target(index, given, folder, set(subfolders))
        real = folder.resolve()
        apart = [
            path
            for path in (*map(os.path.realpath, given), *index.roots)
            if is_within(path, str(real))
        ]
        target = SortedFolder(folder, apart)
        if target.copies & {os.path.realpath(one.file) for one in results}:
            raise UsageError(f"The lot was sorted into {folder} before. Name a new folder.")
        folder.mkdir(parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            mark_as_output(folder)
        try:
            for _, group in groupby(zip(results, subfolders, strict=True), lambda p: p[0].query):
                pairs = list(group)
                files = _files([one for one, _ in pairs], index.framing)
                for (one, subfolder), (name, data) in zip(pairs, files, strict=True):
                    seen[key := f"{one.content} {one.number}"] += 1
                    is_placed = target.place(f"{key} {seen[key]}", subfolder, name, data)
                    counts[subfolder if is_placed else None] += 1
        finally:
            target.save()
    except OSError as error:
        raise RetrieverError(f"Cannot write into {folder}: {error.strerror}.") from error
    return counts


def _subfolders(index: Index, results: list[Result]) -> list[str]:
    if index.classes:
        return [
            _as_folder(one.label)
            if one.verdict in ("accept", "normal") and one.label
            else one.verdict
            for one in results
        ]
    groups = iter(index.look_alikes([one for one in results if not one.flaw]))
    return [one.verdict if one.flaw else f"group-{next(groups) + 1}" for one in results]


def _as_folder(label: str) -> str:
    """A relative path that stays inside the folder, and that every system allows."""
    parts = [_FORBIDDEN.sub("_", part[:60]) or "_" for part in label.split("/")]
    path = "/".join(map(no_device, parts))
    return f"class-{path}" if parts[0].lower() in ASIDE else path


def no_device(name: str) -> str:
    """Windows takes a file or folder of some names for a device.

    >>> [no_device(name) for name in ("COM1", "nul.a", "comb")]
    ['_COM1', '_nul.a', 'comb']
    """
    return f"_{name}" if _DEVICE.fullmatch(name) else name


def _files(results: list[Result], framing: Framing) -> list[tuple[str, bytes]]:
    """The name and content for each result of one photo."""
    first, name = results[0], os.path.basename(results[0].query)
    try:
        data = read_file(first.file)
        if hashlib.sha256(data).hexdigest() != first.content:
            raise ImageError("changed while it was being graded")
        if not first.each_object:
            return [(name, data)] * len(results)
        scale = next((one.size.mm_per_pixel for one in results if one.size), 0)
        cutouts = {
            one.number: one
            for one in frame(data, framing.overridden(True, scale), sharp=True).cutouts
        }
    except ImageError as error:
        raise ImageError(f"{first.query}: {error}") from error
    stem = Path(name).stem
    return [(f"{stem}-{one.number}.png", cutouts[one.number].to_png()) for one in results]
