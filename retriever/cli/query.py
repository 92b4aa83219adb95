"""`retriever query`."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from retriever.cli import answers, options, terminal
from retriever.errors import ImageError, UsageError

if TYPE_CHECKING:
    from retriever.results import Result


def run(
    images: Annotated[
        list[str] | None, Argument(metavar="[IMAGE_OR_FOLDER...]", help="What to look at.")
    ] = None,
    original: Annotated[
        bool, Option("--original", help="Find only the photo of which this is a copy.")
    ] = False,
    text: Annotated[
        str | None, Option(metavar="WORDS", help="What the photos should show, in English.")
    ] = None,
    like: Annotated[
        list[str] | None,
        Option(metavar="IMAGE", help="An example of what is wanted, or words. Repeatable."),
    ] = None,
    unlike: Annotated[
        list[str] | None,
        Option(metavar="IMAGE", help="An example of what is not, or words. Repeatable."),
    ] = None,
    in_folder: Annotated[
        list[str] | None,
        Option("--in", metavar="FOLDER", help="Match only within this folder. Repeatable."),
    ] = None,
    after: Annotated[
        str | None, Option(metavar="DATE", help="Match only photos from this date on.")
    ] = None,
    before: Annotated[
        str | None, Option(metavar="DATE", help="Match only photos from before this date.")
    ] = None,
    top: options.Top = 5,
    using: Annotated[str, Option(metavar="A,B", help="Match by these descriptors alone.")] = "",
    via: Annotated[str, Option(metavar="HOW", help="faiss, or som for the Kohonen map.")] = "faiss",
    in_label: Annotated[
        str | None, Option(metavar="NAME", help="Match only within this class.")
    ] = None,
    crop: Annotated[
        str | None, Option(metavar="X,Y,W,H", help="Use only this box of pixels.")
    ] = None,
    each_object: options.EachObject = None,
    mm_per_pixel: options.MmPerPixel = None,
    coin_mm: options.CoinMm = None,
    show: Annotated[bool, Option("--show", help="Draw the matches in the terminal.")] = False,
    html: options.Html = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
    paths: Annotated[bool, Option("--paths", help="Print only the matches' paths.")] = False,
    db: options.Db = None,
    plugin: options.Plugins = None,
) -> None:
    """Find the images most like these, and say what class each is.

    With --text, --like or --unlike, all that you give is combined into one search.
    """
    from retriever.answering.request import parse_crop
    from retriever.results import Skipped

    if not (images or like or unlike or text is not None):
        raise UsageError("Name an image to look for, or give --text or --like.")
    _check_for_words(images or [], text)
    form = options.one_of(json=as_json, csv=as_csv, paths=paths, show=show)
    answers.check_page(html)
    seen: list[Result] = []
    skipped: list[Skipped] = []
    with options.opened(db, plugin) as index:

        def results() -> Iterator["Result"]:
            for one in index.stream(
                images or (),
                original=original,
                text=text,
                like=like or (),
                unlike=unlike or (),
                in_folder=in_folder,
                after=after,
                before=before,
                top=top,
                using=using,
                via=via,
                in_label=in_label,
                crop=parse_crop(crop),
                each_object=each_object,
                mm_per_pixel=mm_per_pixel,
                coin_mm=coin_mm,
            ):
                if isinstance(one, Skipped):
                    skipped.append(one)
                else:
                    seen.append(replace(one, origin=None))
                    yield seen[-1]

        found = list(results()) if html else results()
        answers.write_page(index, seen, skipped, html, crop=parse_crop(crop), original=original)
        if form == "csv":
            from retriever.report.rows import match_rows

            terminal.write_csv(row for result in found for row in match_rows(result))
        for number, result in enumerate(() if form == "csv" else found):
            if form == "json":
                terminal.write_json(result.record())
            elif form == "paths":
                for match in result.matches:
                    terminal.write_path(match.path)
            else:
                answers.show_result(index, result, is_first=not number, with_pictures=show)
        answers.finish(seen, skipped)


def _check_for_words(images: list[str], text: str | None) -> None:
    """Words without --text, or without their quotes, would be reported as a missing file."""
    are_words = all(one.replace(" ", "").isalpha() and not os.path.lexists(one) for one in images)
    if images and are_words and " " in (words := " ".join([text or "", *images]).strip()):
        raise ImageError(
            f'There is no file or folder {images[0]}. To search by words: --text "{words}"'
        )
