"""`retriever evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from retriever.cli import options, terminal
from retriever.text import name_of, percent, sureness

if TYPE_CHECKING:
    from retriever.study.detection import Detection
    from retriever.study.evaluate import Evaluation
    from retriever.study.scores import Score

MOST_CLASSES, MOST_COLUMNS, MOST_MISTAKES = 20, 12, 5


def run(
    folder: Annotated[
        str | None,
        Argument(metavar="FOLDER", help="Labelled images to test on. Default: cross-validate."),
    ] = None,
    compare: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help="Set beside the index: descriptors (classic), added ones at their best weight "
            "(+./mine.py) or at yours (+./mine.py:weight=1), a classifier (knn), or both "
            "(lrf@elm). Repeatable.",
        ),
    ] = None,
    split: Annotated[
        int | None,
        Option(metavar="PERCENT", help="Train on this much in five random splits: 50 or 80."),
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="DIR", help="Write a page, with its figures as SVG and CSV.")
    ] = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    db: options.Db = None,
    plugin: options.Plugins = None,
) -> None:
    """Measure the index's accuracy, or compare alternatives."""
    from retriever.report import detection
    from retriever.report.rows import mistake_row, score_row
    from retriever.report.saving import check_output, save

    form = options.one_of(json=as_json, csv=as_csv)
    if report:
        check_output(report / "index.html")
    with options.opened(db, plugin) as index:
        found = index.evaluate(folder, compare=compare or [], split=split)
        if report:
            if found.detection:
                files = detection.report_files(index, found, found.detection)
            else:
                from retriever.report.evaluation import evaluation_files

                files = evaluation_files(index, found)
            for name in files:
                check_output(report / name)
            for name, data in files.items():
                save(report / name, data)
    if found.detection:
        _write_detection(found, found.detection, form)
    elif form == "json":
        for score in found.scores:
            mistakes = [mistake_row(one) for one in score.mistakes]
            terminal.write_json({"method": found.method, **asdict(score), "mistakes": mistakes})
    elif form == "csv":
        terminal.write_csv(map(score_row, found.scores))
    else:
        _print(found)
    terminal.RESULTS.flush()
    for note in [*found.notes, *(f"Skipped {one}" for one in found.skipped)]:
        terminal.warn(note)
    if report:
        terminal.say(f"Wrote {report / 'index.html'}")


def _write_detection(evaluation: "Evaluation", found: "Detection", form: str | None) -> None:
    from retriever.report import detection

    if form == "json":
        terminal.write_json({"method": evaluation.method, **detection.record(found)})
    elif form == "csv":
        terminal.write_csv(detection.rows(found))
    else:
        _print_detection(evaluation, found)


def _print_detection(evaluation: "Evaluation", found: "Detection") -> None:
    from retriever.report import detection

    _conclude(*detection.conclusion(found))
    rows = (
        [one.name, one.count, one.flagged, percent(one.share, 1)] for one in detection.shares(found)
    )
    terminal.table(["label", ">tested", ">flagged", ">share"], rows)
    terminal.write()
    if found.auroc is not None:
        terminal.paragraph(
            f"AUROC {found.auroc:.1%}: so often is a defect odder than a good image."
        )
    terminal.paragraph(detection.how_tested(evaluation))


def _conclude(finding: str, steps: list[str]) -> None:
    terminal.paragraph(finding, style="bold")
    for step in steps:
        terminal.paragraph(f"- {step}")
    terminal.write()


def _print(found: "Evaluation") -> None:
    from retriever.report.conclusions import how_tested, of_evaluation

    _conclude(*of_evaluation(found))
    if len(found.scores) == 1:
        _details(found.scores[0])
    else:
        _comparison(found)
    terminal.write()
    terminal.paragraph(how_tested(found))


def _comparison(found: "Evaluation") -> None:
    rows = (
        [s.title, percent(s.accuracy, 1), s.gain_text, percent(s.precision_at[5], 1), _time(s)]
        for s in found.scores
    )
    terminal.table(["tested", ">accuracy", ">gain (95% interval)", ">P@5", ">ms"], rows)
    terminal.write()
    terminal.paragraph(
        "A gain, in points over the index, is real only if its interval leaves out 0."
    )


def _time(score: "Score") -> str:
    return f"{score.describe_ms + score.classify_ms:.1f}" if score.describe_ms else "-"


def _details(score: "Score") -> None:
    low, high = score.interval
    wrong = f", of which {percent(score.wrong_among_accepted, 1)} wrong" if score.accepted else ""
    describe = f"{score.describe_ms:.1f} ms to describe, " if score.describe_ms else ""
    facts = {
        "accuracy": f"{percent(score.accuracy, 1)} (95% interval {low:.1%} to {high:.1%})",
        "balanced accuracy": percent(score.balanced_accuracy, 1),
        "precision@1, 5, 10": ", ".join(percent(value, 1) for value in score.precision_at.values()),
        "mAP": percent(score.mean_average_precision, 1),
        "accepted": percent(score.accepted) + wrong,
        "time an image": f"{describe}{score.classify_ms:.3f} ms to classify by {score.classifier}",
    }
    terminal.table(["", ""], facts.items())
    classes, heading = score.classes, "class"
    if len(classes) > MOST_CLASSES:
        classes = sorted(classes, key=lambda one: one.recall or 0)[:MOST_CLASSES]
        heading = "weakest classes"
    terminal.write()
    terminal.table(
        [heading, ">tested", ">precision", ">recall"],
        (
            [one.name, one.count, percent(one.precision, 1), percent(one.recall, 1)]
            for one in classes
        ),
    )
    for table in (table for table in score.confusions if len(table.names) <= MOST_COLUMNS):
        terminal.write()
        terminal.table(
            [f"{table.title}, taken for", *(f">{n}" for n in range(1, len(table.names) + 1))],
            (
                [f"{n} {name}", *(count or "." for count in row)]
                for n, (name, row) in enumerate(zip(table.names, table.counts, strict=True), 1)
            ),
        )
    if score.mistakes:
        terminal.write()
        rows = (
            [
                name_of(one.image.path, one.image.object),
                one.image.label,
                one.predicted,
                sureness(one.confidence),
            ]
            for one in score.mistakes[:MOST_MISTAKES]
        )
        terminal.table(["most likely mislabelled", "label", "seems", ">sure"], rows)
