"""`retriever export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from retriever.cli import options, terminal
from retriever.text import counted, listed


def run(
    file: Annotated[Path, Argument(metavar="FILE", help="Ending in .npz, .csv or .db.")],
    db: options.Db = None,
    plugin: options.Plugins = None,
) -> None:
    """Write paths, labels and vectors for other tools, or the index for a colleague."""
    from retriever.report.saving import check_output, writing

    check_output(file, ".npz", ".csv", ".db")
    with options.opened(db, plugin) as index:
        if file.suffix.lower() == ".db":
            with writing(file) as stream:
                lacking = index.share(stream)
            if lacking:
                terminal.warn(f"No picture could be read of {listed(lacking, 3)}.")
            terminal.paragraph(f"Wrote {file}, with the references' pictures and without the lots.")
            return
        with writing(file) as stream:
            count, names = index.write_vectors(stream, file.suffix.lower()[1:])
    terminal.paragraph(f"Wrote {counted(count, 'image')} to {file}: {', '.join(names)}.")
