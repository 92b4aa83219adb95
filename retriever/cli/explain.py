"""`retriever explain`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from retriever.cli import options, terminal


def run(
    first: Annotated[str, Argument(metavar="CLASS", help="A class, or one level of its name.")],
    second: Annotated[str, Argument(metavar="OTHER", help="The class to set it against.")],
    plot: Annotated[
        Path, Option(metavar="FILE", help="Where the PCA plot goes, as .png or .svg.")
    ] = Path("explain.png"),
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    db: options.Db = None,
    plugin: options.Plugins = None,
) -> None:
    """Say which features separate two classes."""
    from retriever.cli.plots import save_figure
    from retriever.report.figures import principal_components
    from retriever.report.saving import check_output

    form = options.one_of(json=as_json, csv=as_csv)
    check_output(plot, ".png", ".svg")
    with options.opened(db, plugin) as index:
        found = index.explain(first, second)
        save_figure(plot, principal_components(found, index.classes), index)
    rows = [asdict(one) for one in found.differences]
    if form == "json":
        terminal.write_json(
            {"first": first, "second": second, "words": found.words, "differences": rows}
        )
    elif form == "csv":
        terminal.write_csv(rows)
    else:
        terminal.paragraph(found.sentence, style="bold")
        table = (
            [
                one.feature,
                f"{one.first:.3g}",
                f"{one.second:.3g}",
                f"{one.separation:+.1f}",
                one.word,
            ]
            for one in found.differences
        )
        terminal.table(["feature", f">{first}", f">{second}", ">gap in SDs", ""], table)
        terminal.paragraph(
            "The columns give each class's mean. An SD is the usual spread within a class: a gap "
            "of 0.5 is slight, and at 3 the classes hardly overlap."
        )
    terminal.RESULTS.flush()
    terminal.say(f"Wrote {plot}")
