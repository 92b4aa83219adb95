"""Showing results, as `query` and `grade` both do."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from retriever.cli import terminal
from retriever.text import name_of, printable, sureness

if TYPE_CHECKING:
    from retriever.answering.lot import Lot
    from retriever.arrays import Box
    from retriever.index import Index
    from retriever.results import Match, Result, Skipped

MIN_PICTURE_COLUMNS, MAX_PICTURE_COLUMNS = 24, 40


def size_of(result: "Result") -> str:
    return f"{result.size.length_mm:.1f} x {result.size.width_mm:.1f}" if result.size else ""


def show_result(index: "Index", result: "Result", is_first: bool, with_pictures: bool) -> None:
    from rich.text import Text

    line = Text("" if is_first else "\n")
    line.append(printable(name_of(result.query, result.number)), "bold")
    if result.label and result.verdict != "unknown":
        line.append(f"  {printable(result.label)}", "bold cyan")
        line.append(f" {sureness(result.confidence)}" if result.confidence else "")
    if result.size:
        line.append(f"  {size_of(result)} mm")
    if result.spot:
        line.append(f"  oddity {result.oddity:.2f} at {','.join(map(str, result.spot))}")
    # In a plain photo search there is nothing to review.
    if result.label or result.verdict != "review" or result.is_empty:
        reason = f": {printable(result.reason)}" if result.reason else ""
        # Nor is there a verdict, without classes.
        words = result.verdict + reason if index.classes or not reason else reason[2:]
        line.append(f"  {words}", terminal.TONES[result.verdict])
    if not result.matches and not result.is_empty and result.verdict != "unknown":
        line.append("  no matches", "yellow")
    terminal.show(line)
    if with_pictures and (result.file or result.matches):
        _draw(index, result)
    if result.matches:
        labels = ["label"] if any(match.label for match in result.matches) else []
        names = ["original", "the copy is"] if result.matches[0].overlap else ["match"]
        terminal.table(
            [">#", ">similarity", *labels, *names],
            (
                [rank, f"{m.similarity:.3f}", *[m.label] * len(labels), *_named(m, result)]
                for rank, m in enumerate(result.matches, 1)
            ),
        )


def _named(match: "Match", result: "Result") -> list[str]:
    same = "this very file" if match.path == result.file else "the same"
    how = [", ".join(match.overlap.differences) or same] if match.overlap else []
    return [name_of(match.path, match.object), *how]


def _draw(index: "Index", result: "Result") -> None:
    from PIL import Image
    from rich.columns import Columns
    from rich.console import Group
    from rich.text import Text
    from rich_pixels import Pixels

    from retriever.report.pictures import square

    shown: list[tuple[str, Match | Result]] = [("query", result)] if result.file else []
    shown += [
        (f"{n} {match.label or os.path.basename(match.path)}", match)
        for n, match in enumerate(result.matches, 1)
    ]
    room = terminal.console().width // len(shown) - 1
    side = min(max(room, MIN_PICTURE_COLUMNS), MAX_PICTURE_COLUMNS) // 2 * 2
    tiles = []
    for caption, image in shown:
        rgb = index.heat_map(result) if image is result else index.thumbnail(image)
        lines = [printable(caption)[:side], *["file moved or deleted"] * (rgb is None)]
        picture = Pixels.from_image(Image.fromarray(square(rgb, side)))
        tiles.append(Group(picture, *map(Text, lines)))
    terminal.show(Columns(tiles, width=side))


def check_page(html: Path | None) -> None:
    if html:
        from retriever.report.saving import check_output

        check_output(html, ".html", ".htm")


def write_page(
    index: "Index",
    results: list["Result"],
    skipped: list["Skipped"],
    html: Path | None,
    lots: Sequence["Lot"] = (),
    crop: "Box | None" = None,
    original: bool = False,
) -> None:
    """Before anything is printed, since a reader such as `head` may end the command."""
    if html and results:
        from retriever.report.pages import results_page
        from retriever.report.saving import save

        save(html, results_page(index, results, skipped, lots, crop, original))
        terminal.say(f"Wrote {html}")


def finish(results: list["Result"], skipped: list["Skipped"]) -> None:
    """Say what is worth saying, and fail if an image could not be read."""
    from retriever.answering.lot import hints

    terminal.RESULTS.flush()
    for hint in hints(results):
        terminal.warn(hint)
    for one in skipped:
        terminal.fail(str(one))
    if skipped:
        raise typer.Exit(1)
