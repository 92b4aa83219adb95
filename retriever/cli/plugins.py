"""`retriever plugins`."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from retriever.cli import options, terminal
from retriever.errors import PluginError
from retriever.text import percent

app = typer.Typer(
    help="List, write and check descriptors.", no_args_is_help=True, rich_markup_mode=None
)


@app.command("list")
def list_installed(as_json: options.Json = False) -> None:
    """List the installed descriptors."""
    from retriever.descriptors.registry import listing

    with redirect_stdout(sys.stderr):
        entries = listing()
    if as_json:
        for entry in entries:
            terminal.write_json(asdict(entry))
    else:
        terminal.table(
            ["name", "in presets", "what it describes"],
            ([one.name, " ".join(one.presets), one.problem or one.summary] for one in entries),
        )


@app.command()
def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Letters, digits, - and _.")],
    package: Annotated[
        bool,
        typer.Option(
            "--package", help="Write an installable package, around NAME.py if it is here."
        ),
    ] = False,
) -> None:
    """Write a working descriptor to start from."""
    from retriever.descriptors.scaffold import write_file, write_package

    if package:
        folder = write_package(name, Path())
        terminal.write(f"Wrote {folder}/. Next:")
        steps = [f"pip install ./{folder}", f"retriever plugins check {name}", f"pytest {folder}"]
    else:
        file = write_file(name, Path())
        terminal.write(f"Wrote {file}. Edit describe(), then:")
        steps = [f"retriever plugins check {file}", f"retriever evaluate --compare +./{file}"]
    for step in steps:
        terminal.write(f"  {step}")


@app.command()
def check(
    name: Annotated[str, typer.Argument(metavar="NAME_OR_FILE", help="With any parameters.")],
    as_json: options.Json = False,
) -> None:
    """Run the conformance checks on a descriptor."""
    from retriever.descriptors.checks import check_descriptor

    with redirect_stdout(sys.stderr):
        report = check_descriptor(name)
    first_with = {why: check for check, why in reversed(report.faults.items())}
    rows = [
        ["FAIL", check, why if first_with[why] == check else "the same"]
        if why
        else ["ok", check, ""]
        for check, why in report.faults.items()
    ]
    if as_json:
        terminal.write_json(asdict(report) | {"passed": report.passed})
    else:
        terminal.table(["", "", ""], rows)
    if not report.passed:
        raise PluginError(f"{name} failed {sum(map(bool, report.faults.values()))} of the checks.")
    if not as_json:
        terminal.paragraph(
            f"{report.length:,} numbers, in {1000 * report.seconds:.2f} ms an image."
        )
        if report.sensitivity:
            moved = ", ".join(
                f"{change} {percent(share)}" for change, share in report.sensitivity.items()
            )
            terminal.paragraph(f"Sensitivity, where 100% is as much as another object: {moved}.")
