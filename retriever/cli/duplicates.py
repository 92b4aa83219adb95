"""`retriever duplicates`."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from retriever.cli import options, terminal
from retriever.text import counted


def run(
    near: Annotated[bool, Option("--near", help="Also group bursts and other near shots.")] = False,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    paths: Annotated[bool, Option("--paths", help="Print only the spare copies' paths.")] = False,
    db: options.Db = None,
    plugin: options.Plugins = None,
) -> None:
    """List identical files and resized or recompressed copies. Nothing is deleted."""
    form = options.one_of(json=as_json, csv=as_csv, paths=paths)
    with options.opened(db, plugin) as index:
        groups = index.duplicates(near)
    rows = [
        {"group": number, "kind": group.kind, "keep": "" if rank else "keep", "path": path}
        for number, group in enumerate(groups, 1)
        for rank, path in enumerate(group.paths)
    ]
    if form == "json":
        for group in groups:
            terminal.write_json(asdict(group))
    elif form == "csv":
        terminal.write_csv(rows)
    elif form == "paths":
        for path in (path for group in groups for path in group.paths[1:]):
            terminal.write_path(path)
    elif groups:
        terminal.table(
            [">group", "kind", "", "path"],
            (
                [
                    *([row["group"], row["kind"]] if row["keep"] else ["", ""]),
                    row["keep"],
                    terminal.short(str(row["path"])),
                ]
                for row in rows
            ),
        )
    terminal.RESULTS.flush()
    spare = counted(len(rows) - len(groups), "spare file")
    terminal.say(f"{counted(len(groups), 'group')}, with {spare}." if groups else "No duplicates.")
