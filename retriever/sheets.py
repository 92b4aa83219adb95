"""CSV files as spreadsheets read and write them."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from retriever.errors import RetrieverError
from retriever.text import printable

SEPARATORS = ",;\t|"
OTHER_HEADINGS = dict.fromkeys(("filename", "file name", "path", "image", "query"), "file") | {
    "class": "label"
}
# A cell also starts after a semicolon, where that is the spreadsheet's separator.
_SIGN = r"""(?=[\s"]*[=+\-@'\uff1d\uff0b\uff0d\uff20])"""
_FORMULA, _GUARD = re.compile(f"(^|;){_SIGN}"), re.compile(f"(^|;)'{_SIGN}")


@dataclass(frozen=True)
class Row:
    """A row's cells by lower-case heading, and its line in the file."""

    line: int
    cells: dict[str, str]

    def __getitem__(self, heading: str) -> str:
        return self.cells.get(heading, "")


def read_sheet(path: Path) -> list[Row]:
    """The rows that name a file, below a header that has `file` and `label`."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise RetrieverError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise RetrieverError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    for separator in SEPARATORS:
        lines = io.StringIO(text.replace("\0", ""))
        head = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        # Strictly, or an unclosed quote would swallow the rows below it.
        body = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            if headings := next(filter(None, (_headings(cells, path) for cells in head)), None):
                rows = (
                    _row(headings, head.line_num + body.line_num, cells, path) for cells in body
                )
                return list(filter(None, rows))
        except csv.Error as error:
            line = head.line_num + body.line_num
            raise RetrieverError(f"{path}, line {line}: {error}. Check its quotes.") from error
    raise RetrieverError(f"{path} has no header row with the columns 'file' and 'label'.")


def _headings(cells: list[str], path: Path) -> list[str] | None:
    names = [cell.strip().lower() for cell in cells]
    names = [n if OTHER_HEADINGS.get(n) in names else OTHER_HEADINGS.get(n, n) for n in names]
    if not {"file", "label"} <= set(names):
        return None
    if twice := [name for name in ("file", "label") if names.count(name) > 1]:
        raise RetrieverError(f"{path} has more than one '{twice[0]}' column. Keep one.")
    return names


def _row(headings: list[str], line: int, cells: list[str], path: Path) -> Row | None:
    cells = [_unguarded(cell) for cell in cells]
    row = Row(line, dict(zip(headings, cells, strict=False)))
    if any(cells[len(headings) :]) or "\n" in row["file"] + row["label"]:
        raise RetrieverError(
            f"{path}, line {line}: a name or label holds a line break, or a separator with no "
            "quotes around it."
        )
    return row if row["file"] and [cell.lower() for cell in cells] != headings else None


def _unguarded(cell: str) -> str:
    return _GUARD.sub(r"\1", cell.strip())


def _guarded(value: Any) -> Any:
    """Text on one line, behind an apostrophe if a spreadsheet would take it for a formula."""
    return _FORMULA.sub(r"\1'", printable(value)) if isinstance(value, str) else value


def write_sheet(
    stream: TextIO, rows: Iterable[Mapping[str, Any]], headings: Sequence[str] = ()
) -> None:
    """Write rows under `headings`, or under the first row's keys."""
    writer = csv.writer(stream, lineterminator="\n")
    if headings:
        writer.writerow(map(_guarded, headings))
    for row in rows:
        if not headings:
            writer.writerow(map(_guarded, headings := list(row)))
        writer.writerow(_guarded(row.get(heading)) for heading in headings)


def sheet_bytes(rows: Iterable[Mapping[str, Any]]) -> bytes:
    """A whole file, with the byte-order mark by which Excel knows UTF-8."""
    text = io.StringIO(newline="\r\n")
    write_sheet(text, rows)
    return text.getvalue().encode("utf-8-sig")
