"""`retriever grade`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from retriever.cli import answers, options, terminal
from retriever.errors import RetrieverError
from retriever.text import counted, listed, percent, sureness

if TYPE_CHECKING:
    from retriever.answering.lot import Lot, Summary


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
    """Grade a lot: accept the sure cases, and list the rest for a person."""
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
                f"{output} holds corrections that the index lacks. Take them in with 'retriever "
                f"label --from {output}', or delete the file."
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
            (_print_summaries if summary else _print_results)(lot, form)
            terminal.RESULTS.flush()
            if output:
                terminal.say(
                    f"Wrote {output}. Correct its 'label' column, and then run: "
                    f"retriever label --from {output}"
                )
            if sort_into:
                copied = listed([f"{name} ({count})" for name, count in sorted(counts.items())])
                terminal.say(f"Copied into {sort_into}: {copied}")
        answers.finish(index, lot, html, is_lot=True)


def _print_results(lot: "Lot", form: str) -> None:
    from retriever.report.rows import lot_row

    if form == "json":
        for result in lot.results:
            terminal.write_json(result.record())
    elif form == "csv":
        terminal.write_csv(map(lot_row, lot.results))
    elif form == "paths":
        for path in dict.fromkeys(one.query for one in lot.results if one.verdict != "accept"):
            terminal.write_path(path)
    else:
        results = lot.results
        known = [one.verdict != "unknown" for one in results]
        reasons = {one.reason for one in results if one.reason}
        shared = reasons.pop() if len(reasons) == 1 else None
        columns: dict[str, Sequence[str | None]] = {
            "image": [answers.name_of(one.query, one.number) for one in results],
            "verdict": [one.verdict for one in results],
            "label": [
                one.label if shown else None for one, shown in zip(results, known, strict=True)
            ],
            ">sure": [
                sureness(one.confidence) if shown and one.label else None
                for one, shown in zip(results, known, strict=True)
            ],
            ">mm": [answers.size_of(one) for one in results],
            "reason": [None if shared else one.reason for one in results],
        }
        columns = {heading: cells for heading, cells in columns.items() if any(cells)}
        terminal.table(list(columns), zip(*columns.values(), strict=True))
        if shared:
            terminal.paragraph(f"Not accepted: {shared}.")
        terminal.write()
        _summary_table(lot.summary)


def _print_summaries(lot: "Lot", form: str) -> None:
    from retriever.report.rows import summary_rows

    summaries = [*lot.photo_summaries, lot.summary]
    if form == "csv":
        terminal.write_csv(summary_rows(summaries))
    elif form == "json":
        for one in summaries:
            terminal.write_json(asdict(one))
    else:
        for number, one in enumerate(summaries[:1] if len(summaries) == 2 else summaries):
            if number:
                terminal.write()
            _summary_table(one)


def _summary_table(summary: "Summary") -> None:
    verdicts = {share.name: share for share in summary.shares if share.kind == "verdict"}
    told = ", ".join(f"{share.count:,} {name}" for name, share in verdicts.items())
    terminal.paragraph(
        f"{summary.photo or 'Lot'}: {counted(summary.objects, 'object')}; {told}", style="bold"
    )
    classes = [share for share in summary.shares if share.kind == "class"]
    apart = [verdicts[name] for name in ("review", "unknown") if verdicts[name].count]
    measured = [">mean mm"] if any(share.length_mm for share in summary.shares) else []
    rows = [
        [
            share.name if share.kind == "class" else f"({share.name})",
            f"{share.count:,}",
            percent(share.share),
            f"{100 * share.low:.0f}-{percent(share.high)}",
            f"{share.accepted:,}" if share.kind == "class" else None,
            *[share.length_mm and f"{share.length_mm:.1f} x {share.width_mm:.1f}"] * len(measured),
        ]
        for share in (*classes, *apart)
    ]
    if rows:
        terminal.table(["class", ">count", ">share", ">95% interval", ">accepted", *measured], rows)
