"""`retriever duplicates`."""

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from retriever.cli import answers, options, terminal
from retriever.errors import UsageError
from retriever.text import counted, short_path

if TYPE_CHECKING:
    from retriever.study.duplicates import Duplicates
    from retriever.study.moving import Moved


def run(
    near: Annotated[bool, Option("--near", help="Also group bursts and other near shots.")] = False,
    prefer: Annotated[
        list[Path] | None,
        Option(metavar="FOLDER", help="Of equal copies, keep the one in this folder. Repeatable."),
    ] = None,
    html: options.Html = None,
    move_to: Annotated[
        Path | None, Option(metavar="DIR", help="Move the spare files into this folder.")
    ] = None,
    move_back: Annotated[
        Path | None, Option(metavar="DIR", help="Undo --move-to: return this folder's files.")
    ] = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    paths: Annotated[
        bool, Option("--paths", help="Print only the files that can go with nothing lost.")
    ] = False,
    db: options.Db = None,
    plugin: options.Plugins = None,
) -> None:
    """List identical files and resized or recompressed copies. Nothing is deleted."""
    from retriever.report.saving import save
    from retriever.study.aside import check_folder

    form = options.one_of(json=as_json, csv=as_csv, paths=paths)
    if move_back:
        if near or prefer or html or move_to or form != "table":
            raise UsageError("--move-back goes with no other option but --db and --plugin.")
        with options.opened(db, plugin, is_reader=False) as index:
            moved = index.move_back(move_back)
        _tell(moved, f"Moved {counted(len(moved.files), 'file')} back.")
        return
    answers.check_page(html)
    with options.opened(db, plugin) as index:
        if move_to:
            check_folder(move_to, index.roots)
        groups = index.duplicates(near, prefer)
        if html:
            from retriever.report.copies import copies_page

            save(html, copies_page(index, groups, prefer or []))
        aside = index.move_spares(groups, move_to) if move_to else None
    try:
        _list(groups, form)
    finally:  # Also if `head` has closed the pipe.
        if html:
            terminal.say(f"Wrote {html}.")
        if aside:
            did = f"Moved {counted(len(aside.files), 'file')} to {move_to}."
            undo = ["retriever", "duplicates", "--move-back", move_to, *["--db", db] * bool(db)]
            undo += [part for file in plugin or () for part in ("--plugin", file)]
            did += f" To undo that: {shlex.join(map(str, undo))}"
            _tell(aside, did if aside.files else "Nothing was moved.")


def _list(groups: list["Duplicates"], form: str) -> None:
    files = [(number, group, one) for number, group in enumerate(groups, 1) for one in group.files]
    if form == "json":
        for group in groups:
            terminal.write_json(group.record())
    elif form == "csv":
        terminal.write_csv(
            {"group": n, "kind": g.kind, "keep": one.mark, "path": one.path, "reason": one.reason}
            for n, g, one in files
        )
    elif form == "paths":
        for path in (path for group in groups for path in group.spare):
            # Whole, it would be read as two names, and escaped as another file's.
            if path.splitlines() == [path]:
                terminal.write_path(path)
            else:
                terminal.warn(f"{path} is spare, but is left out for the line break in its name.")
    elif groups:
        terminal.table(
            [">group", "kind", "", "path", "why"],
            (
                [
                    *([number, group.kind] if one.mark == "keep" else ["", ""]),
                    one.mark,
                    short_path(one.path),
                    one.reason,
                ]
                for number, group, one in files
            ),
        )
    terminal.RESULTS.flush()
    marks = Counter(one.mark for _, _, one in files)
    summary = f"{counted(len(groups), 'group')}, with {counted(marks['spare'], 'spare file')}"
    if marks["look"]:
        summary += f" and {marks['look']:,} to look at"
    terminal.say(f"{summary}." if groups else "No duplicates.")


def _tell(moved: "Moved", did: str) -> None:
    for one in moved.skipped:
        terminal.warn(f"Did not move {short_path(one.path)}: {one.cause}.")
    for note in moved.notes:
        terminal.warn(note)
    terminal.say(did)
    if moved.skipped:
        raise Exit(1)
