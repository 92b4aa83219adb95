"""What routes answer with. Every name and label reaches the page through a template, escaped."""

import json
import re
from functools import cache
from typing import Any
from urllib.parse import urlencode

from fastapi import Response
from jinja2 import ChoiceLoader, Environment, PackageLoader

from retriever.answering.pixels import jpeg
from retriever.arrays import Array
from retriever.report.templating import templates
from retriever.text import printable

# The engine's messages name the command line's options, and the page has fields for them.
_PAGE_WORDS = {
    "--limit takes WHAT=SHARE": "A limit needs a class and a share",
    "Give --limit again": "Set its limits again, under Details",
    "--limit": "The limit",
    "[Pp]ass --mm-per-pixel( or --coin-mm)?": "Give the scale",
    "--mm-per-pixel": "millimetres per pixel",
    "--coin-mm": "the coin's size",
    "--date": "The date",
    "--after 2023 --before 2024": "from 2023, before 2024",
    "--after": "'From'",
    "--before": "'Before'",
    "--unlike needs .*": "Add a photo or words for what you do want.",
    "grade with --each-object": "grade it again as trays, under Details",
    "mend it with 'label --rename'": "rename it under Reference",
}


def for_the_page(message: str) -> str:
    for said, meant in _PAGE_WORDS.items():
        message = re.sub(said, meant, message)
    return printable(message)


@cache
def _templates() -> Environment:
    folders = [PackageLoader("retriever.web"), PackageLoader("retriever.report")]
    environment = templates().overlay(loader=ChoiceLoader(folders))
    environment.filters = environment.filters | {"plain": for_the_page}
    environment.globals = {**environment.globals, "address": address}
    return environment


def rendered(template: str, /, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def address(path: str, /, **parameters: Any) -> str:
    """Of a view, as it stands after the `#`."""
    given = {name: value for name, value in parameters.items() if value}
    return f"{path}?{urlencode(given, doseq=True)}".removesuffix("?")


def as_json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type="application/json")


def picture(rgb: Array | None) -> Response:
    return Response(status_code=404) if rgb is None else Response(jpeg(rgb), 200, {}, "image/jpeg")
