"""The options that several commands share, and opening the index with them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from retriever.cli import terminal
from retriever.errors import UsageError
from retriever.text import counted, listed

if TYPE_CHECKING:
    from retriever.index import Index

Images = Annotated[list[str], typer.Argument(metavar="IMAGE_OR_FOLDER...", help="What to look at.")]
Db = Annotated[
    Path | None,
    Option("--db", metavar="FILE", help="The index. Default: RETRIEVER_DB, or index/retriever.db."),
]
Plugins = Annotated[
    list[Path] | None,
    Option(
        "--plugin", metavar="FILE", help="A descriptor file that the index may load. Repeatable."
    ),
]
Json = Annotated[bool, Option("--json", help="Print JSON, one record a line.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV.")]
Top = Annotated[int, Option(metavar="N", help="How many matches to give.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Also write a page with the pictures.")]
EachObject = Annotated[
    bool | None,
    Option(
        "--each-object/--whole-photo",
        help="Treat each object on a tray as an image. Default: as the index does.",
    ),
]
MmPerPixel = Annotated[float | None, Option(metavar="X", help="The scale of a fixed rig.")]
CoinMm = Annotated[
    float | None, Option(metavar="D", help="Take each photo's scale from its coin, D mm across.")
]
MaxError = Annotated[
    float, Option(metavar="RATE", help="The share of accepted images that may be wrong.")
]
MaxMiss = Annotated[
    list[str] | None,
    Option(
        metavar="CLASS=RATE",
        help="The share of a class that may be accepted as another. Repeatable.",
    ),
]
Limits = Annotated[
    list[str] | None,
    Option(
        "--limit",
        metavar="WHAT=5%",
        help="The most of a class, of 'not CLASS', or of 'length under MM'. Repeatable.",
    ),
]
Checker = Annotated[str | None, Option(metavar="TEXT", help="Who checks. Default: your account.")]
Certificate = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write an A4 page for the supplier.")
]


def one_of(**flags: bool) -> str:
    """The name of the output flag that is set, or `table`."""
    given = [name for name, is_set in flags.items() if is_set]
    if len(given) > 1:
        raise UsageError(f"Give only one of --{' and --'.join(given)}.")
    return given[0] if given else "table"


def miss_rates(pairs: list[str] | None) -> dict[str, float]:
    rates = {}
    for pair in pairs or []:
        name, _, rate = pair.rpartition("=")
        try:
            rates[name] = float(rate if name else "")
        except ValueError:
            raise UsageError(
                f"--max-miss takes CLASS=RATE, such as mouldy=0.02, not '{pair}'."
            ) from None
    return rates


@contextmanager
def opened(
    db: Path | None, plugins: list[Path] | None, is_reader: bool = True
) -> Iterator["Index"]:
    from retriever.index import Index

    with (
        terminal.progress_bar() as progress,
        Index(db, plugins or [], progress) as index,
        redirect_stdout(sys.stderr),
    ):
        if is_reader and (pending := index.pending):
            terminal.warn(
                f"{counted(pending, 'image')} pending, so these answers may lack them. If "
                "'retriever index' is not running, run it to finish."
            )
        if is_reader and (missing := index.missing_roots):
            terminal.warn(
                f"{listed(missing, 3)} is missing. If it moved, index it at its new place."
            )
        yield index
        terminal.RESULTS.flush()
