"""Printing a graded lot and its summary."""

from collections.abc import Sequence
from dataclasses import asdict

from retriever.answering.lot import Lot, Summary
from retriever.cli import answers, terminal
from retriever.report.rows import lot_row, summary_rows
from retriever.text import counted, percent, sureness


def print_results(lot: Lot, form: str) -> None:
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


def print_summaries(lot: Lot, form: str) -> None:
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


def _summary_table(summary: Summary) -> None:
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
