"""Excel workbooks."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from openpyxl import Workbook, load_workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from retriever.errors import RetrieverError
from retriever.text import printable

MAX_UNPACKED_BYTES = 2**30
TEXT_FORMAT = "@"
WORKSHEETS = ["lot", "choices"]
COLUMN_WIDTH, WIDEST = 11, 70
LINK_BLUE = "0000FF"
# Excel takes a worksheet with more links for damaged.
MOST_LINKS = 65_530


def worksheets(data: bytes, path: Path) -> list[list[list[str]]]:
    """Each worksheet's rows, as text and of one length."""
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB")
        tables = []
        for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some programs misstate them.
            rows = [list(map(_text, row)) for row in sheet.iter_rows(values_only=True)]
            width = max(map(len, rows), default=0)
            tables.append([row and row + [""] * (width - len(row)) for row in rows])
        return tables
    except Exception as error:  # openpyxl raises nearly every kind on a foreign or damaged file.
        raise RetrieverError(f"Cannot read {path} as an .xlsx workbook: {error}.") from error


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip()


def is_annotated(path: Path) -> bool:
    """Whether a workbook of ours has gained worksheets, comments, colours, formulas or drawings."""
    book = load_workbook(path)
    with zipfile.ZipFile(path) as parts:
        has_drawings = any(name.startswith(("xl/media", "xl/charts")) for name in parts.namelist())
    cells = (cell for row in book.worksheets[0].iter_rows() for cell in row)
    return has_drawings or book.sheetnames != WORKSHEETS or any(map(_is_marked, cells))


def _is_marked(cell: Any) -> bool:
    font = cell.font
    is_formula = cell.data_type == "f" and cell.value not in ("=TRUE()", "=FALSE()")
    plain = ("000000", LINK_BLUE) if cell.hyperlink else ("000000",)
    is_coloured = font.color and font.color.type == "rgb" and font.color.rgb[2:] not in plain
    return any(
        [is_formula, is_coloured, cell.comment, cell.fill.fill_type, font.strike, font.b, font.i]
    )


def workbook_bytes(
    rows: Sequence[Mapping[str, Any]], choices: Mapping[str, Sequence[str]], linked: str
) -> bytes:
    """The rows under the first one's keys. `choices` gives some columns a drop-down list.

    A click in the column `linked` opens the file that it names.
    """
    book = Workbook(write_only=True)
    sheet, lists = (book.create_sheet(name) for name in WORKSHEETS)
    lists.sheet_state, sheet.freeze_panes = "hidden", "B2"

    def cell(value: Any, is_text: bool = False) -> Any:
        if not (is_text or isinstance(value, str)):
            return value
        made = WriteOnlyCell(sheet, value and printable(value))
        # So that nothing is a formula, and a typed 1-2 or 002 stays as it was typed.
        made.data_type, made.number_format = "s", TEXT_FORMAT
        return made

    headings, start = list(rows[0]), 1
    for number, heading in enumerate(headings, 1):
        column, options = get_column_letter(number), choices.get(heading, ())
        longest = max(len(str(text or "")) for text in (*(row[heading] for row in rows), *options))
        sheet.column_dimensions[column].width = min(max(longest, COLUMN_WIDTH) + 2, WIDEST)
        if options:
            source = f"{lists.title}!$A${start}:$A${start + len(options) - 1}"
            cells = f"{column}2:{column}{len(rows) + 1}"
            sheet.data_validations.append(DataValidation("list", source, sqref=cells))
            start += len(options)
            for option in options:
                lists.append([cell(option)])
    sheet.append(headings)
    link_font = Font("Calibri", 11, color=LINK_BLUE, underline="single")
    for number, row in enumerate(rows):
        cells_of = {heading: cell(row[heading], heading in choices) for heading in headings}
        if row[linked] and number < MOST_LINKS:
            cells_of[linked].hyperlink = Path(row[linked]).absolute().as_uri()
            cells_of[linked].font = link_font
        sheet.append(list(cells_of.values()))
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()
