"""Results go to stdout and all else to stderr. Users' text is never taken for markup."""

import json
import os
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from retriever.progress import quietly
from retriever.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

# Kept aside, since what a plugin prints while a command runs is sent to stderr.
RESULTS = sys.stdout
TONES = {"accept": "green", "review": "yellow", "unknown": "red", "normal": "green"}
TONES |= {"pass": "green", "undecided": "yellow", "fail": "red"}
_bars: list["Progress"] = []


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    stream = sys.stderr if stderr else RESULTS
    # Through a pipe nothing is wrapped or cut short, so that paths stay whole.
    width = None if stream.isatty() else 10_000
    return Console(file=stream, width=width, markup=False, highlight=False, emoji=False)


def _clear_bar(is_result: bool) -> None:
    if RESULTS.isatty() or not is_result:
        for bar in _bars:
            bar.stop()


def write(text: str = "") -> None:
    _clear_bar(is_result=True)
    print(printable(text), file=RESULTS)


def write_json(record: Any) -> None:
    _clear_bar(is_result=True)
    print(json.dumps(record), file=RESULTS)


def write_csv(rows: Iterable[dict[str, Any]]) -> None:
    from retriever.sheets import writing

    def cleared() -> Iterator[dict[str, Any]]:
        for row in rows:
            _clear_bar(is_result=True)
            yield row

    writing.write_csv(RESULTS, cleared())


def write_path(path: str) -> None:
    """Into a pipe the name goes byte for byte, unless it would break the line in two."""
    if RESULTS.isatty() or "\n" in path or "\r" in path:
        write(path)
    else:
        RESULTS.flush()
        RESULTS.buffer.write(os.fsencode(path) + os.linesep.encode())


def show(renderable: Any) -> None:
    """Without the spaces by which rich fills each line."""
    with console().capture() as drawn:
        console().print(renderable)
    _clear_bar(is_result=True)
    for line in drawn.get().splitlines():
        print(line.rstrip(), file=RESULTS)


def paragraph(text: str, stderr: bool = False, style: str = "") -> None:
    """Prose, wrapped between words only, so that a path stays whole."""
    _clear_bar(is_result=not stderr)
    out = console(stderr)
    lines = textwrap.wrap(
        printable(text), out.width, break_long_words=False, break_on_hyphens=False
    )
    out.print("\n".join(lines), style=style, soft_wrap=True)


def say(text: str) -> None:
    paragraph(text, stderr=True)


def warn(text: str) -> None:
    paragraph(text, stderr=True, style="yellow")


def fail(text: str) -> None:
    paragraph(f"Error: {text}", stderr=True, style="red")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A heading that starts with `>` is of a column set to the right."""
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, header_style="bold", show_header=any(headings))
    for heading in headings:
        is_figure = heading.startswith(">")
        title = printable(heading.removeprefix(">"))
        grid.add_column(
            title, justify="right" if is_figure else "left", overflow="fold", no_wrap=is_figure
        )
    for row in rows:
        cells = ("" if cell is None else str(cell) for cell in row)
        grid.add_row(*(Text(printable(cell), TONES.get(cell, "")) for cell in cells))
    show(grid)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A bar with the time left, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield quietly
        return
    from rich import progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[count]}"),
        progress.TimeRemainingColumn(),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )

    def report(stage: str, done: int, total: int) -> None:
        if total == 1:
            return
        if [(one.description, one.total) for one in bar.tasks] != [(stage, total or None)]:
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(stage, total=total or None, count="")
        bar.update(bar.task_ids[0], completed=done, count=f"{done:,}/{total:,}" if total else "")
        if total and done == total:
            bar.stop()
        elif not bar.live.is_started:
            bar.start()

    _bars.append(bar)
    try:
        yield report
    finally:
        _bars.pop().stop()
