"""`retriever index`."""

import time
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from retriever.cli import options, terminal
from retriever.cli.summaries import tell_run
from retriever.text import counted


def run(
    folders: Annotated[
        list[str] | None, Argument(metavar="FOLDER...", help="Default: the folders indexed before.")
    ] = None,
    preset: Annotated[
        str | None,
        Option(
            metavar="NAME", help="auto (the default), classic, balanced, detailed, best or photos."
        ),
    ] = None,
    descriptors: Annotated[
        list[str] | None,
        Option(
            metavar="A,B:KEY=VALUE",
            help="Descriptors, presets or .py files, in place of a preset. +A adds to the index's.",
        ),
    ] = None,
    labels: Annotated[
        str | None, Option(metavar="HOW", help="path (the default), parent, none, or a CSV file.")
    ] = None,
    label: Annotated[
        str | None, Option(metavar="NAME", help="One label for all of FOLDER.")
    ] = None,
    good: Annotated[
        str | None,
        Option(metavar="NAME", help="The class without defects. One class is that by itself."),
    ] = None,
    classifier: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="auto (the default), knn, svm, svm-ovo, svm-ova, mlp, mlp-levels, tree, tree-mlp, "
            "elm, elm-sigmoid or polynomial.",
        ),
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Files or folders to pass over. Repeatable.")
    ] = None,
    each_object: options.EachObject = None,
    mm_per_pixel: options.MmPerPixel = None,
    coin_mm: options.CoinMm = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Processes. Default: one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Describe the images on a Dask cluster.")
    ] = None,
    as_json: options.Json = False,
    db: options.Db = None,
    plugin: options.Plugins = None,
) -> None:
    """Index folders of images, or bring the index up to date.

    Subfolders name the classes. A later run keeps the choices made here, and reads only what has
    changed.
    """
    start = time.perf_counter()
    with options.opened(db, plugin, is_reader=False) as index:
        done = index.add(
            *folders or [],
            preset=preset,
            descriptors=descriptors,
            labels=labels,
            label=label,
            good=good,
            classifier=classifier,
            exclude=exclude,
            each_object=each_object,
            mm_per_pixel=mm_per_pixel,
            coin_mm=coin_mm,
            workers=workers,
            scheduler=scheduler,
        )
    if as_json:
        terminal.write_json(asdict(done))
        return
    seconds = time.perf_counter() - start
    dropped = f" and dropped {counted(done.dropped, 'image')}" if done.dropped else ""
    tell_run(done, f"Described {counted(done.described, 'file')}{dropped} in {seconds:.1f} s.")
