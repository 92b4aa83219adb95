"""Saving a figure, as `map`, `explain` and `lots` do."""

from pathlib import Path

from retriever.cli import terminal
from retriever.index import Index
from retriever.report.figures import Draw, render
from retriever.report.naming import provenance
from retriever.report.saving import save


def save_figure(path: Path, draw: Draw, index: Index, other_type: str = ".svg") -> None:
    """`other_type` is the command's output whose text a browser sets."""
    data, key = render(draw, path.suffix[1:].lower(), provenance(index))
    save(path, data)
    if key:
        terminal.warn(
            f"No font on this computer has the letters of some names, so {path} has numbers for "
            f"them. Install a font for them, or write an {other_type} file. The numbers are:"
        )
        for name, number in key.items():
            terminal.say(f"{number} {name}")
