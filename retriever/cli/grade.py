"""`retriever grade`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from retriever.cli import answers, options, terminal
from retriever.errors import RetrieverError
from retriever.text import listed


def run(
    images: options.Images,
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
        Path | None, Option(metavar="FILE.csv", help="Write a sheet to correct in Excel.")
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
    """Grade a lot, and list the unsure cases for a person."""
    from retriever.cli.lots import print_results, print_summaries
    from retriever.report.rows import lot_row
    from retriever.report.saving import check_output, save
    from retriever.sheets import sheet_bytes

    form = options.one_of(json=as_json, csv=as_csv, paths=paths)
    options.one_of(summary=summary, paths=paths)
    answers.check_page(html)
    if output:
        check_output(output, ".csv")
    with options.opened(db, plugin) as index:
        if output and index.has_unsaved_labels(output):
            raise RetrieverError(
                f"{output} may hold labels that the index lacks. Take them in with 'retriever "
                f"label --from {output}', or delete it, or name another file."
            )
        lot = index.grade(
            images,
            top=top,
            max_error=max_error,
            max_miss=options.miss_rates(max_miss),
            each_object=each_object,
            mm_per_pixel=mm_per_pixel,
            coin_mm=coin_mm,
        )
        if lot.results:
            if output:
                save(output, sheet_bytes(map(lot_row, lot.results)))
            if sort_into:
                from retriever.report import sorting

                counts = sorting.sort_into(index, lot, sort_into)
            (print_summaries if summary else print_results)(lot, form)
            terminal.RESULTS.flush()
            if output:
                terminal.say(
                    f"Wrote {output}. Change 'label' in wrong rows, mark 'confirmed' in right "
                    f"ones, and run: "
                    f"retriever label --from {output}"
                )
            if sort_into:
                copied = listed([f"{name} ({count})" for name, count in sorted(counts.items())])
                terminal.say(f"Copied into {sort_into}: {copied}")
        answers.finish(index, lot, html, is_lot=True)
