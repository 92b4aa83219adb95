"""`retriever grade`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from retriever.cli import answers, options, terminal
from retriever.errors import UsageError
from retriever.text import counted, listed

if TYPE_CHECKING:
    from retriever.answering.lot import Lot
    from retriever.index import Index


def run(
    images: options.Images,
    limit: options.Limits = None,
    name: Annotated[
        str | None, Option(metavar="TEXT", help="The lot's. Default: its folder's.")
    ] = None,
    supplier: Annotated[str | None, Option(metavar="TEXT", help="Who sent the lot.")] = None,
    checker: options.Checker = None,
    date: Annotated[
        str | None, Option(metavar="YYYY-MM-DD", help="Default: when first graded.")
    ] = None,
    pool: Annotated[bool, Option("--pool", help="Take several folders as one lot.")] = False,
    certificate: options.Certificate = None,
    max_error: options.MaxError = 0.05,
    max_miss: options.MaxMiss = None,
    each_object: options.EachObject = None,
    mm_per_pixel: options.MmPerPixel = None,
    coin_mm: options.CoinMm = None,
    top: options.Top = 5,
    summary: Annotated[
        bool, Option("--summary", help="Print only the summary: of each tray, and of the lot.")
    ] = False,
    sort_into: Annotated[
        Path | None, Option(metavar="DIR", help="Copy the images into a folder for each class.")
    ] = None,
    output: Annotated[
        Path | None, Option(metavar="FILE.xlsx", help="Write a sheet to correct in Excel; or .csv.")
    ] = None,
    html: options.Html = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    paths: Annotated[
        bool, Option("--paths", help="Print only the paths that need a person.")
    ] = False,
    db: options.Db = None,
    plugin: options.Plugins = None,
) -> None:
    """Grade a lot, say whether it keeps its limits, and list what a person should check."""
    from retriever.cli import graded
    from retriever.labelling.lot_sheet import UNSAVED
    from retriever.report import sorting
    from retriever.report.rows import lot_sheet, sheet_rows
    from retriever.report.saving import check_output, check_suffix, save

    form = options.one_of(json=as_json, csv=as_csv, paths=paths)
    options.one_of(summary=summary, paths=paths)
    answers.check_page(html)
    graded.check_certificate(certificate)
    if output:
        check_suffix(output, ".csv", ".xlsx")
    if html and certificate and html.resolve() == certificate.resolve():
        raise UsageError("--html and --certificate need a file each.")
    apart = [images] if pool else _lots_among(images)
    if name and len(apart) > 1:
        raise UsageError("Each folder is a lot of its own, so --name needs --pool or one folder.")
    with options.opened(db, plugin) as index:

        def loss(sheet: Path) -> str | None:
            lost = index.sheet_changes(sheet)
            return f"{lost} ('retriever label --from' takes them in)" if lost == UNSAVED else lost

        if output:
            check_output(output, loss=loss)
        if sort_into:
            sorting.check_target(index, images, sort_into)
        every = [
            index.grade(
                some,
                limits=limit,
                name=name,
                supplier=supplier,
                checker=checker,
                date=date,
                top=top,
                max_error=max_error,
                max_miss=options.miss_rates(max_miss),
                each_object=each_object,
                mm_per_pixel=mm_per_pixel,
                coin_mm=coin_mm,
            )
            for some in apart
        ]
        results = [one for lot in every for one in lot.results]
        skipped = [one for lot in every for one in lot.skipped]
        if lots := [lot for lot in every if lot.results]:
            if output:
                save(output, lot_sheet(sheet_rows(every), index.classes, output.suffix), loss)
            if sort_into:
                _sort(index, lots, images, sort_into)
            graded.write_certificate(index, [lot.record for lot in lots], certificate)
            answers.write_page(index, results, skipped, html, lots)
            graded.print_lots(lots, form, only_summaries=summary)
            terminal.RESULTS.flush()
            _say_what_is_next(lots, output)
        answers.finish(results, skipped)


def _lots_among(images: list[str]) -> list[list[str]]:
    """Each folder is a lot, and the loose files together are one."""
    files = [path for path in images if not os.path.isdir(path)]
    folders = {os.path.realpath(path): [path] for path in images if os.path.isdir(path)}
    return [*folders.values()] + [files] * bool(files)


def _sort(index: "Index", lots: list["Lot"], images: list[str], folder: Path) -> None:
    from retriever.report.sorting import sort_into

    counts = sort_into(index, [one for lot in lots for one in lot.results], images, folder)
    if moved := counts.pop(None, 0):
        terminal.say(f"Left {counted(moved, 'picture')} in the folders that they were in.")
    copied = sorted(f"{name} ({count})" for name, count in counts.items())
    terminal.say(f"Copied into {folder}: {listed(copied) or 'nothing'}")


def _say_what_is_next(lots: list["Lot"], output: Path | None) -> None:
    is_open = any(lot.record.limits and lot.to_check for lot in lots)
    if output and (is_open or not any(lot.record.limits for lot in lots)):
        again = ", and grade the lot again." if is_open else ""
        terminal.say(
            f"Wrote {output}. In the rows marked under 'check', fill in an empty 'label', change a "
            f"wrong one, or put yes under 'confirmed'. Then run: retriever label --from {output}"
            f"{again}"
        )
        click = "click its file in the sheet, " * (output.suffix.lower() == ".xlsx")
        terminal.say(f"To see an object, {click}pass --html lot.html, or use 'retriever serve'.")
    elif output:
        terminal.say(f"Wrote {output}")
    elif is_open:
        terminal.say(
            "To check them, pass --output lot.xlsx, or open the lot with 'retriever serve'."
        )
