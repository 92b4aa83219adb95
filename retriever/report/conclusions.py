"""What a reader should take from an evaluation or a map, and do next, in plain words."""

import os
from collections import Counter
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

from retriever.classify.calibration import DEFAULT_MAX_ERROR
from retriever.classify.folds import FOLDS
from retriever.report.naming import folders
from retriever.study.evaluate import Evaluation
from retriever.study.overview import Overview
from retriever.study.scores import Score
from retriever.study.trials import REPEATS
from retriever.text import counted, listed, percent

# A class that is recognised less often than this is worth more photos.
WELL_RECOGNISED = 0.9
# When the mean of the classes lies this far below the accuracy, a large class is hiding others.
LOPSIDED = 0.05
MOST_NAMED = 3


class Conclusion(NamedTuple):
    finding: str
    steps: list[str]


def of_evaluation(evaluation: Evaluation) -> Conclusion:
    own, *others = evaluation.scores
    low, high = own.interval
    finding = (
        f"The index gave the right class to {own.accuracy:.0%} of {counted(own.images, 'image')} "
        f"in this test; on more like them, expect {low:.0%} to {high:.0%}."
    )
    if own.accuracy - own.balanced_accuracy > LOPSIDED:
        finding += f" Small classes do worse: the average class gets {own.balanced_accuracy:.0%}."
    steps = [*map(_compared, others)] or [_checking(own), *_mending(own)]
    return Conclusion(finding, steps)


def how_tested(evaluation: Evaluation) -> str:
    if evaluation.folder:
        folder = folders([os.path.abspath(evaluation.folder)])
        return f"Tested on the folder {folder}, whose subfolders gave the right classes."
    if evaluation.split:
        return (
            f"Tested {REPEATS} times, by learning from a random {evaluation.split}% of the "
            "references and classing the rest."
        )
    return (
        f"Tested on the references, in {FOLDS} turns. In each turn some were hidden, along with "
        "their closest look-alikes, and were then classed as if new."
    )


def _compared(score: Score) -> str:
    assert score.gain is not None and score.gain_interval
    low, high = score.gain_interval
    points = f"{100 * abs(score.gain):.1f} points"
    if low > 0:
        how = (
            f" To index with that, put :weight={score.weight:g} after its name."
            if score.weight
            else ""
        )
        return (
            f"Consider {score.title}: it is {points} more accurate, which is more than chance.{how}"
        )
    even = ", even at its best weight" if score.weight else ""
    if high < 0:
        return f"Do not change to {score.name}: it is {points} less accurate{even}."
    return f"This test cannot tell {score.name} from the index as it is{even}."


def _checking(score: Score) -> str:
    if not score.accepted:
        return "Have a person check every label: the index is sure of none yet."
    wrong = score.wrong_among_accepted or 0
    sure = f"It was sure of {score.accepted:.0%}, and {wrong:.1%} of those were wrong."
    if wrong > DEFAULT_MAX_ERROR:
        return (
            f"Check some of the sure labels too. {sure} That is over the {DEFAULT_MAX_ERROR:.0%} "
            "allowed: see if the references were photographed and labelled as these were."
        )
    return f"Have a person check the labels that the index is not sure of. {sure}"


def _mending(score: Score) -> list[str]:
    weak = [one for one in score.classes if one.count and (one.recall or 0) < WELL_RECOGNISED]
    weak.sort(key=lambda one: one.recall or 0)
    names = [f"{one.name} ({percent(one.recall)} recognised)" for one in weak]
    steps = [f"Add photos of {listed(names, MOST_NAMED)}."] if weak else []
    if score.mistakes:
        steps.append("Look at the mistakes below: where the label is what is wrong, correct it.")
    return steps


def taken_for(score: Score) -> dict[str, str]:
    """For each class with mistakes, the commonest one: `broken (4)`."""
    table, found = score.confusions[0], {}
    for name, row in zip(table.names, table.counts, strict=True):
        others = Counter(dict(zip(table.names, row, strict=True)) | {name: 0})
        other, count = others.most_common(1)[0]
        if count:
            found[name] = f"{other} ({count})"
    return found


def of_map(overview: Overview, spelled: Callable[[str], str] = str) -> Conclusion:
    images = counted(sum(cell.count for cell in overview.cells), "image")
    finding = f"The map lays out {images} so that similar ones lie side by side."
    if len(overview.classes) < 2:
        return Conclusion(finding, ["Look for patches of one kind, and for what does not belong."])
    mixed = [cell for cell in overview.cells if len(cell.labels) > 1]
    if not mixed:
        return Conclusion(f"{finding} No cell mixes classes, so the classes look different.", [])
    pairs = Counter(pair for cell in mixed for pair in combinations(sorted(cell.labels), 2))
    first, second = map(spelled, pairs.most_common(1)[0][0])
    filled = counted(sum(cell.count > 0 for cell in overview.cells), "cell")
    return Conclusion(
        f"{finding} Classes mix in {len(mixed):,} of its {filled} with images, "
        f"most often {first} and {second}.",
        ["Look at the cells with a dot: those classes look alike, or a label there is wrong."],
    )
