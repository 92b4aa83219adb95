"""`retriever lots`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from retriever.cli import options, terminal
from retriever.errors import RetrieverError, UsageError
from retriever.text import estimate

if TYPE_CHECKING:
    from retriever.lots.comparison import Comparison
    from retriever.lots.summary import Summary

ESTIMATE = ("share", "low", "high")


def run(
    name: Annotated[str | None, Argument(metavar="NAME", help="One lot's name or number.")] = None,
    compare: Annotated[
        str | None, Option(metavar="BY", help="Add the lots up by supplier or by week.")
    ] = None,
    share: Annotated[
        str | None,
        Option(metavar="CLASS", help="The share to compare. Default: all but the commonest class."),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw suppliers and weeks, as .png or .svg.")
    ] = None,
    certificate: options.Certificate = None,
    remove: Annotated[bool, Option("--remove", help="Forget lot NAME. Its labels stay.")] = False,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    db: options.Db = None,
) -> None:
    """List the graded lots, show one, or compare suppliers and weeks."""
    from retriever.cli import graded
    from retriever.lots.comparison import Comparison
    from retriever.report.saving import check_output

    form = options.one_of(json=as_json, csv=as_csv)
    if (compare or share or plot) if name else (certificate or remove):
        raise UsageError(
            "--certificate and --remove take a lot's NAME; --compare, --share and --plot take none."
        )
    graded.check_certificate(certificate)
    if plot:
        check_output(plot, ".png", ".svg")
    with options.opened(db, None, is_reader=False) as index:
        if name and remove:
            terminal.say(f"Forgot lot {index.remove_lot(name).name}.")
        elif name:
            lot = index.lot(name)
            graded.print_summaries([lot.summary], form)
            graded.write_certificate(index, [lot.record], certificate)
        elif lots := index.lots():
            comparison = Comparison.of(lots, share)
            _print(comparison, compare, form)
            if (compare or plot) and comparison.left_out:
                terminal.RESULTS.flush()
                terminal.warn(comparison.left_out)
            if plot and not comparison.compared:
                raise RetrieverError("There is nothing to plot: no lot has a known share yet.")
            if plot:
                from retriever.cli.plots import save_figure
                from retriever.report.figures import lots_compared

                save_figure(plot, lots_compared(comparison), index)
                terminal.say(f"Wrote {plot}")
        elif plot:
            raise RetrieverError("There is nothing to plot: no lot has been graded yet.")
        else:
            terminal.say("No lot has been graded yet. 'retriever grade FOLDER' stores one.")


def _print(comparison: "Comparison", by: str | None, form: str) -> None:
    if by:
        rows = records = [asdict(group) for group in comparison.by(by)]
    else:
        records = [asdict(lot) for lot in comparison.lots]
        rows = [_row(lot, comparison) for lot in comparison.lots]
    if form == "json":
        for record in records:
            terminal.write_json(record)
    elif form == "csv":
        terminal.write_csv({**row, "of": comparison.what} for row in rows)
    elif rows:
        keys = [key for key in rows[0] if key not in ESTIMATE]
        headings = [
            ">" * isinstance(rows[0][key], int) + (by if by and key == "name" else key)
            for key in keys
        ]
        terminal.table(
            [*headings, f">{comparison.what}" if comparison.name else ""],
            ([*map(row.get, keys), _share(row)] for row in rows),
        )


def _row(lot: "Summary", comparison: "Comparison") -> dict[str, Any]:
    keys = ("id", "date", "name", "supplier", "objects", "checked", "result")
    shares = (value and round(value, 4) for value in comparison.estimate(lot) or (None,) * 3)
    return {key: getattr(lot, key) for key in keys} | dict(zip(ESTIMATE, shares, strict=True))


def _share(row: dict[str, Any]) -> str:
    return "" if row["share"] is None else estimate(*(row[key] for key in ESTIMATE))
