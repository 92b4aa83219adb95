"""`retriever map`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from retriever.cli import options, terminal


def run(
    output: Annotated[
        Path, Option(metavar="FILE", help="A .png, or an .html page whose cells open.")
    ] = Path("map.png"),
    as_json: options.Json = False,
    db: options.Db = None,
    plugin: options.Plugins = None,
) -> None:
    """Draw the Kohonen map: similar images lie side by side."""
    from retriever.report.conclusions import of_map
    from retriever.report.saving import check_output, save

    check_output(output, ".png", ".html")
    with options.opened(db, plugin) as index:
        drawn = index.map()
        if output.suffix.lower() == ".html":
            from retriever.report.pages import map_page

            save(output, map_page(index, drawn))
        else:
            from retriever.cli.plots import save_figure
            from retriever.report.figures import kohonen_map

            draw = kohonen_map(drawn, lambda cell, side: index.thumbnail(cell.images[0], side))
            save_figure(output, draw, index, ".html")
    if as_json:
        keys = ("side", "quantization_error", "topographic_error")
        terminal.write_json({"output": str(output), **{key: getattr(drawn, key) for key in keys}})
    else:
        finding, steps = of_map(drawn)
        terminal.paragraph(" ".join([finding, *steps]))
        terminal.paragraph(
            f"Wrote {output}: {drawn.side} x {drawn.side} cells, quantisation error "
            f"{drawn.quantization_error:.3f}, topographic error {drawn.topographic_error:.1%}."
        )
