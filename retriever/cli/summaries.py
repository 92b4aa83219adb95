"""What a changed index says of itself, in words."""

from typing import TYPE_CHECKING

from retriever.cli import terminal
from retriever.text import counted, listed, percent, short_path

if TYPE_CHECKING:
    from retriever.results import IndexRun, Support

MOST_SKIPS, MOST_RECALLS = 100, 4
PLAUSIBLE = 0.8


def tell_run(run: "IndexRun", did: str, in_full: bool = True) -> None:
    """Problems go to stderr, and the closing summary to stdout."""
    for note in run.notes:
        terminal.warn(note)
    for skipped in run.skipped[:MOST_SKIPS] if in_full else ():
        terminal.warn(f"Skipped {short_path(skipped.path)}: {skipped.cause}")
    left = [counted(len(run.skipped), "file") + " skipped"] if run.skipped else []
    if run.unsupported:
        left.append(f"{counted(len(run.unsupported), 'file')} of an unsupported type")
    classes = (
        f" in {counted(run.classes, 'class', 'classes')}" if run.classes else ", with no labels"
    )
    terminal.paragraph(f"{did} The index has {counted(run.images, 'image')}{classes}.")
    if left and in_full:
        terminal.paragraph(f"{', '.join(left)}; 'retriever info' lists them.")
    if run.chosen:
        terminal.paragraph(run.chosen)
    if run.good and in_full:
        terminal.paragraph(
            f"Defects are found by comparing with {run.good}; about 1 in 20 good ones is flagged."
        )
    elif run.classes == 1 and in_full:
        terminal.paragraph("Small defects go unseen. With ten good photos, --good NAME finds them.")
    if run.support and in_full:
        terminal.paragraph(support_in_words(run.support, run.classes))
        if _is_chance(run.support):
            terminal.paragraph("If the folders are no classes, pass --labels none.")
        for warning in support_warnings(run.support):
            terminal.warn(warning)
    elif run.support and run.support.accepted:
        terminal.paragraph(_how_well(run.support))


def _is_chance(support: "Support") -> bool:
    """Whether well-filled classes are told apart little better than by guessing."""
    guessing = 1 / max(len(support.recall), 1)
    is_measured = support.accuracy is not None and not support.more_photos
    return is_measured and (support.accuracy or 0) < guessing + (1 - guessing) / 4


def support_in_words(support: "Support", classes: int) -> str:
    """What can be done now, how well it goes, and one piece of advice."""
    if classes == 1:
        return (
            "With one class, an image is called normal or unknown, and no error rate is promised. "
            "Photograph some of each defect next."
        )
    can_do = "You can grade now: 'grade --limit' shows what to check, and settles a lot by that."
    parts = ["" if support.accepted else can_do, _how_well(support), _advice(support)]
    return " ".join(filter(None, parts))


def _how_well(support: "Support") -> str:
    if support.accuracy is None:
        return "Too few classes have enough photos to measure the accuracy."
    worst = [f"{name} {rate:.0%}" for name, rate in support.recall.items()][:MOST_RECALLS]
    rest = ", and the others at least as often" * (len(support.recall) > len(worst))
    words = f"Recognised{'' if support.accepted else ' so far'}: {', '.join(worst)}{rest}."
    if support.accepted:
        words += f" About {support.accepted:.0%} would be accepted, at most 5% of them wrong."
    return words


def _advice(support: "Support") -> str:
    if not (support.accepted or support.more_photos):
        looser = support.supported_max_error
        way = (
            f"'grade --max-error {looser:g}' accepts some" if looser else "see 'retriever evaluate'"
        )
        return f"That is too weak to accept labels unseen with at most 5% wrong; {way}."
    if weak := [name for name, rate in support.recall.items() if rate < PLAUSIBLE]:
        return f"Photograph more of {listed(weak, MOST_RECALLS)} next."
    if support.accepted:
        return ""
    first = listed(
        [f"{n:,} more of {name}" for name, n in support.photograph_next.items()], MOST_RECALLS
    )
    if (likely := support.likely_more_photos) == support.more_photos:
        return f"To have labels accepted unseen, photograph about {first}."
    how_many = f"some {float(f'{likely:.1g}'):,.0f} more" if likely else "hundreds more"
    return f"Having labels accepted unseen may take {how_many} photos; start with {first}."


def support_warnings(support: "Support") -> list[str]:
    warnings = []
    if support.untested:
        warnings.append(
            f"Only one photo or group shows {listed(support.untested, 5)}. Such a class cannot be "
            "tested, and is never accepted."
        )
    if support.ground_accuracy:
        warnings.append(
            f"The background alone predicts the label {percent(support.ground_accuracy)} of the "
            "time, so the lighting may be what is graded. Photograph every class in the same "
            "light, on the same ground."
        )
    return warnings
