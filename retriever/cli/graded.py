"""Printing a graded lot and its summary."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from retriever.answering.lot import Lot
from retriever.cli import answers, terminal
from retriever.errors import UsageError
from retriever.index import Index
from retriever.lots.record import LotRecord
from retriever.lots.summary import Summary
from retriever.report.rows import lot_rows, summary_rows
from retriever.report.saving import check_output, save
from retriever.results import Result
from retriever.text import counted, estimate, measure_name, name_of, sureness


def check_certificate(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path} must end in .html. A browser prints it, also to a PDF.")
    if path:
        check_output(path)


def write_certificate(index: Index, lots: Sequence[LotRecord], path: Path | None) -> None:
    if path:
        from retriever.report.certificate import certificates

        save(path, certificates(index, lots))
        terminal.say(f"Wrote {path}")


def print_lots(lots: Sequence[Lot], form: str, only_summaries: bool) -> None:
    if only_summaries:
        every = []
        for lot in lots:
            photos = lot.photo_summaries
            every += [*(photos if form != "table" or len(photos) > 1 else ()), lot.summary]
        print_summaries(every, form)
    elif form == "json":
        for result in (result for lot in lots for result in lot.results):
            terminal.write_json(result.record())
    elif form == "csv":
        terminal.write_csv(row for lot in lots for row in lot_rows(lot))
    elif form == "paths":
        for path in dict.fromkeys(one.query for lot in lots for one in _needing_a_person(lot)):
            terminal.write_path(path)
    else:
        for lot in lots:
            if not lot.record.limits:
                _results_table(lot.results)
                terminal.write()
            _summary_table(lot.summary, lot.to_check)
            if lot is not lots[-1]:
                terminal.write()


def _needing_a_person(lot: Lot) -> list[Result]:
    return [*lot.to_check, *(one for one in lot.results if one.is_empty)]


def _results_table(results: Sequence[Result]) -> None:
    """A folder that all share is left out, and each verdict's usual reason is said once."""
    names = [name_of(one.query, one.number) for one in results]
    folders = {os.path.dirname(name) for name in names}
    folder = folders.pop() + os.sep if len(folders) == 1 else ""
    reasons = {
        verdict: Counter(one.reason for one in results if one.verdict == verdict)
        for verdict in ("review", "unknown")
    }
    usual = {verdict: seen.most_common(1)[0][0] for verdict, seen in reasons.items() if seen}
    labelled = [one if one.label and one.verdict != "unknown" else None for one in results]
    columns: dict[str, Sequence[str | None]] = {
        "image": [name.removeprefix(folder) for name in names],
        "verdict": [one.verdict for one in results],
        "label": [one.label if one else None for one in labelled],
        ">likely": [
            sureness(one.confidence) if one and one.confidence else None for one in labelled
        ],
        ">oddity": [f"{one.oddity:.2f}" if one.spot else None for one in results],
        ">mm": [answers.size_of(one) for one in results],
        "reason": [None if one.reason == usual.get(one.verdict) else one.reason for one in results],
    }
    columns = {heading: cells for heading, cells in columns.items() if any(cells)}
    terminal.table(list(columns), zip(*columns.values(), strict=True))
    for verdict, reason in usual.items():
        unless = ", where no reason is given" if len(reasons[verdict]) > 1 else ""
        terminal.paragraph(f"{verdict}{unless}: {reason}")


def print_summaries(summaries: Sequence[Summary], form: str) -> None:
    if form == "csv":
        terminal.write_csv(summary_rows(summaries))
    elif form == "json":
        for one in summaries:
            terminal.write_json(asdict(one))
    else:
        for number, one in enumerate(summaries):
            if number:
                terminal.write()
            _summary_table(one)


def _summary_table(summary: Summary, to_check: Sequence[Result] = ()) -> None:
    """With limits, it ends with what to check next and the result, which stay on the screen."""
    told = [counted(summary.objects, "object")]
    if not summary.result:  # Beside a result, "accept" would read as "passed".
        verdicts = (one for one in summary.shares if one.kind == "verdict")
        told.append(", ".join(f"{one.count:,} {one.name}" for one in verdicts))
    if summary.not_graded:
        told.append(f"{counted(summary.not_graded, 'file')} not graded")
    terminal.paragraph(f"{summary.photo or 'Lot'}: {'; '.join(told)}", style="bold")
    if not summary.photo:
        about = [summary.name, summary.supplier and f"from {summary.supplier}", summary.date]
        if summary.checked:
            about.append(f"{summary.checked:,} checked by {summary.checker}")
        terminal.paragraph(", ".join(filter(None, about)))
    if summary.classes:
        mean = [">mean mm"] * summary.has_mean_sizes
        rows = (
            [
                *(one.name, estimate(one.share, one.low, one.high), one.count, one.accepted),
                *[one.length_mm and f"{one.length_mm:.1f} x {one.width_mm:.1f}"] * len(mean),
            ]
            for one in summary.classes
        )
        headings = ["class", ">share (95% interval)", ">counted", ">of those, sure", *mean]
        terminal.table(headings, rows)
        if not summary.photo:
            terminal.paragraph(
                "counted: given that class by a person or the program. Shares allow for mistakes."
            )
    if summary.sizes:
        terminal.write()
        terminal.table(
            ["size", ">least", ">5% under", ">25%", ">median", ">75%", ">95%", ">most"],
            (
                [measure_name(name), *(f"{v:.1f}" for v in part.values())]
                for name, part in summary.sizes.items()
            ),
        )
    if summary.result:
        terminal.write()
        terminal.table(
            ["limit", ">at most", ">objects allowed", ">found", "result"],
            ([k.what, f"{100 * k.limit:g}%", k.allowed, k.found, k.result] for k in summary.limits),
        )
        if to_check:
            terminal.write()
            terminal.paragraph("To check next", style="bold")
            _results_table(to_check)
        terminal.write()
        why = f": {summary.why}" if summary.why else ""
        terminal.paragraph(
            f"Result: {summary.result}{why}", style=f"bold {terminal.TONES[summary.result]}"
        )
