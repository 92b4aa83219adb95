"""Match the rows of a labels sheet to files."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.sheets import Row, read_sheet
from retriever.text import as_label, counted, listed, printable


def match_sheet(
    sheet: Path,
    roots: dict[str, Iterable[str]],
    notes: list[str],
    before: dict[str, tuple[str, str]],
) -> dict[str, dict[str, list[str]]]:
    """For each root and relative path, the label, group and `file` cell of its row.

    `before` has the file that each cell meant last time, for cells that a move has outdated.
    """
    by_stem: dict[str, list[tuple[str, str]]] = {}
    for root, files in roots.items():
        for path in files:
            by_stem.setdefault(_stem(_folded(path)), []).append((root, path))
    given: dict[tuple[str, str], Row] = {}
    unmatched: list[str] = []
    ambiguous: list[str] = []
    for row in read_sheet(sheet):
        found = _files_named(row["file"], by_stem, sheet)
        if not found and row["file"] in before:
            found = [before[row["file"]]]
        if len(found) != 1:
            (ambiguous if found else unmatched).append(f"{row['file']} (line {row.line})")
        elif not (first := given.setdefault(found[0], row))["label"]:
            given[found[0]] = row
        elif row["label"] and as_label(first["label"]) != as_label(row["label"]):
            raise RetrieverError(
                f"{sheet} gives {row['file']} two labels: '{first['label']}' in line {first.line} "
                f"and '{row['label']}' in line {row.line}. Keep one."
            )
    if unmatched:
        notes.append(
            f"{sheet}: no file matches {counted(len(unmatched), 'row')}: {listed(unmatched)}"
        )
    if ambiguous:
        notes.append(
            f"{sheet}: several files match {counted(len(ambiguous), 'row')}, left unused; add the "
            f"folder to {listed(ambiguous)}"
        )
    spelling = _spellings([as_label(row["label"]) for row in given.values()])
    if retyped := [f"'{one}' as '{usual}'" for one, usual in spelling.items() if one != usual]:
        notes.append(f"{sheet}: read {listed(retyped)}.")
    rows: dict[str, dict[str, list[str]]] = {root: {} for root in roots}
    for (root, path), row in given.items():
        rows[root][path] = [spelling[as_label(row["label"])], row["group"], row["file"]]
    return rows


def _spellings(labels: list[str]) -> dict[str, str]:
    """Each label's commonest letter case. Single letters keep theirs: `a` may not be `A`."""
    usual: dict[str, str] = {}
    return {
        label: usual.setdefault(label.casefold(), label) if len(label) > 1 else label
        for label, _ in Counter(labels).most_common()
    }


def _files_named(
    name: str, by_stem: dict[str, list[tuple[str, str]]], sheet: Path
) -> list[tuple[str, str]]:
    """The files that a cell means: by the strictest reading that fits any."""
    name = os.path.normpath(name.replace("\\", "/")).replace(os.sep, "/")
    folded = _folded(name)
    near = by_stem.get(_stem(folded)) or by_stem.get(folded.rpartition("/")[2], [])
    beside_sheet = _folded(os.path.realpath(sheet.parent / name))
    readings: list[Callable[[str, str], bool]] = [
        lambda _, path: path == name,
        lambda root, path: _folded(f"{root}/{path}") == beside_sheet,
        lambda _, path: _folded(path) == folded,
        lambda root, path: _folded(f"{root}/{path}").endswith("/" + folded),
        lambda root, path: folded.endswith(_folded(f"/{os.path.basename(root)}/{path}")),
        lambda root, path: _folded(f"{root}/{path}").rpartition(".")[0].endswith("/" + folded),
    ]
    return next(filter(None, ([file for file in near if fits(*file)] for fits in readings)), [])


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", printable(path)).replace("\\", "/").casefold()


def _stem(path: str) -> str:
    return os.path.splitext(path.rpartition("/")[2])[0]
