"""The `retriever` command."""

import gc
import io
import logging
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Annotated, Any

import typer

import retriever
from retriever.cli import terminal, wildcards
from retriever.errors import RetrieverError, UsageError

COMMANDS = "index query grade label lots serve duplicates map evaluate explain info remove export"
DESCRIBING_AT_ONCE = ("query", "grade", "explain")


class _Command(wildcards.ExpandingCommand):
    def invoke(self, ctx: Any) -> Any:
        # Imports make no garbage, yet searching them for some takes a tenth of a query.
        gc.disable()
        with ThreadPoolExecutor(1) as beside:
            if self.name in DESCRIBING_AT_ONCE:
                beside.submit(import_module("retriever.imaging.picture").make_colour_tables)
            import_module("retriever.index")
        gc.freeze()
        gc.enable()
        return super().invoke(ctx)


def application(wanted: str = "") -> typer.Typer:
    """With every command, or only with the `wanted` one, since setting each up takes time."""
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(options)
    names = COMMANDS.split()
    for name in [wanted] if wanted in names else names:
        app.command(name, cls=_Command)(import_module(f"retriever.cli.{name}").run)
    if wanted not in names:
        app.add_typer(import_module("retriever.cli.plugins").app, name="plugins")
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        terminal.write(f"retriever {retriever.__version__}")
        raise typer.Exit


def options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Find the images most like a given one, and say what class it is.

    \b
    retriever index ./images
    retriever query photo.jpg --top 5
    """


class _ToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        terminal.warn(record.getMessage())


def main() -> None:
    # Three libraries each bring an OpenBLAS, whose idle threads spin for a tenth of a query.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    logging.getLogger("retriever").addHandler(_ToTerminal())
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows would otherwise get the local code page, which lacks most names.
            stream.reconfigure(
                encoding=None if stream.isatty() else "utf-8", errors="backslashreplace"
            )
    try:
        app = application("".join(sys.argv[1:2]))
        app(wildcards.with_home(sys.argv[1:]), prog_name="retriever", windows_expand_args=False)
    except RetrieverError as error:
        terminal.fail(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        terminal.fail("Out of memory. The index is as it was last published.")
        sys.exit(1)
    finally:
        gc.freeze()  # Spares the interpreter a last search for garbage.
