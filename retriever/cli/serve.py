"""`retriever serve`."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from retriever.cli import options, terminal
from retriever.errors import RetrieverError


def run(
    lot: Annotated[str | None, Argument(metavar="LOT", help="A folder to open for review.")] = None,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8765,
    browser: Annotated[bool, Option(help="Open the page, when run from a terminal.")] = True,
    limit: options.Limits = None,
    checker: options.Checker = None,
    max_error: options.MaxError = 0.05,
    max_miss: options.MaxMiss = None,
    each_object: options.EachObject = None,
    mm_per_pixel: options.MmPerPixel = None,
    coin_mm: options.CoinMm = None,
    db: options.Db = None,
    plugin: options.Plugins = None,
) -> None:
    """Open a local page to query, check lots and look after the reference."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise RetrieverError(
            "'serve' needs the extra 'web'. In retriever's folder: pip install '.[web]'"
        )
    import webbrowser
    from dataclasses import replace
    from tempfile import TemporaryDirectory

    from retriever.answering.lot_request import LotQuery
    from retriever.progress import quietly
    from retriever.web.desk import Desk
    from retriever.web.pasting import pasted_path
    from retriever.web.server import serve

    def on_ready(address: str) -> None:
        address += view
        terminal.say(f"Serving on {address} until Ctrl-C.")
        if browser and sys.stderr.isatty():
            # Through a private file, since every account can read a browser's command line.
            page = Path(private, "open.html")
            page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">')
            webbrowser.open(page.as_uri())

    with options.opened(db, plugin) as index, TemporaryDirectory() as private:
        query = LotQuery(
            (),
            limits=limit,
            checker=checker,
            max_error=max_error,
            max_miss=options.miss_rates(max_miss),
            each_object=each_object,
            mm_per_pixel=mm_per_pixel,
            coin_mm=coin_mm,
        )
        desk = Desk(index, query)
        view = ""
        if lot:
            number, _ = desk.grade(replace(query, images=pasted_path(lot)), index.progress)
            view = f"#lots/{number}"
        index.progress = quietly
        serve(desk, port, on_ready)
