"""The test of an index of one class, as words, rows and a page."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from retriever.index import Index
from retriever.report.conclusions import MOST_NAMED, Conclusion
from retriever.report.gallery import Gallery
from retriever.report.naming import FileNames, folders
from retriever.report.templating import filled
from retriever.sheets.writing import csv_bytes
from retriever.study.detection import PARTS, Detection, Flagged, Misjudged
from retriever.study.evaluate import Evaluation
from retriever.text import counted, listed, percent

# The limit is set to flag about 5% of good objects, and a few more come by chance.
MANY_ALARMS = 0.1
WELL_CAUGHT = 0.9


def conclusion(found: Detection) -> Conclusion:
    caught, alarms, findings, steps = found.caught, found.false_alarms, [], []
    if caught:
        findings.append(f"The index caught {_of(caught, 'defective image')}.")
    if alarms:
        who = "It" if caught else "The index"
        findings.append(f"{who} flagged {_of(alarms, 'good image')}.")
    if not caught:
        steps.append(
            "What it catches is not known: that takes defects to test on. Run 'retriever evaluate "
            f"FOLDER' on a folder with a subfolder {found.good}, and one for each kind of defect."
        )
    weak = sorted((one for one in found.kinds if one.share < WELL_CAUGHT), key=lambda x: x.share)
    if names := [f"{one.name} ({percent(one.share)} caught)" for one in weak]:
        steps.append(f"Add labelled photos of {listed(names, MOST_NAMED)}.")
    if alarms and alarms.interval[0] > MANY_ALARMS:
        steps.append(f"Add photos of {found.good} that are like those it flagged.")
    return Conclusion(" ".join(findings), steps)


def _of(one: Flagged, what: str) -> str:
    low, high = one.interval
    return (
        f"{one.flagged:,} of {counted(one.count, what)}; "
        f"on more like them, expect {low:.0%} to {high:.0%}"
    )


def how_tested(evaluation: Evaluation) -> str:
    if evaluation.folder:
        folder = folders([os.path.abspath(evaluation.folder)])
        return f"Tested on the folder {folder}. An image is flagged unless its verdict is normal."
    return (
        f"Tested on the references, in up to {PARTS} turns. In each turn some were hidden, along "
        "with their closest look-alikes, and were then judged as if new."
    )


def shares(found: Detection) -> list[Flagged]:
    """The good class, all defects, and each kind if there are several."""
    kinds = found.kinds if len(found.kinds) > 1 else []
    return list(filter(None, [found.false_alarms, found.caught, *kinds]))


def rows(found: Detection) -> list[dict[str, Any]]:
    return [
        {
            "label": one.name,
            "images": one.count,
            "flagged": one.flagged,
            "share": round(one.share, 4),
            "low": round(one.interval[0], 4),
            "high": round(one.interval[1], 4),
            "auroc": found.auroc and round(found.auroc, 4) if one is found.caught else None,
        }
        for one in shares(found)
    ]


def record(found: Detection) -> dict[str, Any]:
    lists = {"missed": found.missed, "alarms": found.alarms}
    return asdict(found) | {name: [*map(_row, some)] for name, some in lists.items()}


def _row(one: Misjudged) -> dict[str, Any]:
    image = one.image
    return {"path": image.path, "object": image.object, "label": image.label, "oddity": one.oddity}


def report_files(index: Index, evaluation: Evaluation, found: Detection) -> dict[Path, bytes]:
    """The page and its tables, by file name."""
    wrong = [*found.missed, *found.alarms]
    page = filled(
        "detection.html",
        gallery=Gallery(index),
        found=found,
        notes=evaluation.notes,
        shares=shares(found),
        conclusion=conclusion(found),
        how_tested=how_tested(evaluation),
        names=FileNames(index, (one.image.path for one in wrong)),
    )
    return {
        Path("index.html"): page,
        Path("flagged.csv"): csv_bytes(rows(found)),
        Path("mistakes.csv"): csv_bytes(map(_row, wrong)),
    }
