"""`retriever remove`."""

from typing import Annotated

from typer import Argument

from retriever.cli import options
from retriever.cli.summaries import tell_run
from retriever.text import counted


def run(
    paths: Annotated[list[str], Argument(metavar="IMAGE_OR_FOLDER...", help="What to take out.")],
    db: options.Db = None,
    plugin: options.Plugins = None,
) -> None:
    """Take images or folders out of the index. Nothing is deleted from the disk."""
    with options.opened(db, plugin, is_reader=False) as index:
        done = index.remove(*paths)
    tell_run(done, f"Took out {counted(done.dropped, 'image')}.", in_full=False)
