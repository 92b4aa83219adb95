"""The test of an index of several classes, as a page with its figures and tables."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from retriever.index import Index
from retriever.report import conclusions, figures
from retriever.report.gallery import Gallery
from retriever.report.naming import FileNames, folders
from retriever.report.pictures import data_url
from retriever.report.rows import mistake_row, score_row
from retriever.report.templating import filled
from retriever.sheets.writing import csv_bytes
from retriever.study.evaluate import Evaluation


def evaluation_files(index: Index, evaluation: Evaluation) -> dict[Path, bytes]:
    """The report's page, and its figures as SVG and CSV, by file name."""
    own, scores = evaluation.scores[0], evaluation.scores
    drawings = {
        "accuracy": figures.accuracies(scores),
        "accepted": figures.accepted_against_error(scores),
        **{f"confusion-{n}": figures.confusion(table) for n, table in enumerate(own.confusions)},
    }
    svgs = {name: figures.render(draw, "svg")[0] for name, draw in drawings.items()}
    tables: dict[str, Sequence[dict[str, Any]]] = {
        "accuracy": [score_row(score) for score in scores],
        "accepted": [
            {"name": s.name, "accepted": a, "wrong": w} for s in scores for a, w in s.curve
        ],
        "classes": [asdict(one) for one in own.classes],
        "mistakes": [mistake_row(one) for one in own.mistakes],
        **{
            f"confusion-{n}": [
                {"true \\ predicted": name, **dict(zip(table.names, row, strict=True))}
                for name, row in zip(table.names, table.counts, strict=True)
            ]
            for n, table in enumerate(own.confusions)
        },
    }
    page = filled(
        "evaluation.html",
        gallery=Gallery(index),
        evaluation=evaluation,
        conclusion=conclusions.of_evaluation(evaluation),
        how_tested=conclusions.how_tested(evaluation),
        taken_for=conclusions.taken_for(own),
        folder=evaluation.folder and folders([os.path.abspath(evaluation.folder)]),
        names=FileNames(index, (one.image.path for one in own.mistakes)),
        plots={name: data_url(svg, "svg+xml") for name, svg in svgs.items()},
    )
    return {
        Path("index.html"): page,
        **{Path(f"{name}.svg"): svg for name, svg in svgs.items()},
        **{Path(f"{name}.csv"): csv_bytes(rows) for name, rows in tables.items()},
    }
