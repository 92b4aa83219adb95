"""The templates' environment, which the review page builds on."""

import math
import os
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from rich.filesize import decimal

from retriever.report.numerals import numerals
from retriever.text import (
    counted,
    estimate,
    is_known,
    listed,
    measure_name,
    percent,
    printable,
    short_path,
    sureness,
)

# Beside a damaged nut, "accept" would read as "passed".
VERDICT_WORDS = {"accept": "sure"}


def even_columns(tiles: int, least: int, most: int) -> int:
    """How many tiles to put in a row, so that the last row is about as full as the others.

    >>> [even_columns(tiles, 3, 8) for tiles in (1, 7, 9, 16)]
    [3, 7, 5, 8]
    """
    return max(least, math.ceil(tiles / math.ceil(tiles / most))) if tiles else least


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("retriever.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "text": printable,
        "name": lambda path: printable(os.path.basename(path)),
        "folder": lambda path: printable(os.path.dirname(path)),
        "short": lambda path: printable(short_path(path)),
        "short_folder": lambda path: printable(
            short_path(os.path.dirname(path) + os.sep) or f".{os.sep}"
        ),
        "in_bytes": decimal,
        "numerals": numerals,
        "percent": percent,
        "counted": counted,
        "listed": listed,
        "sureness": sureness,
        "estimate": lambda one: estimate(one.share, one.low, one.high),
        "bar": lambda one: percent(one.share * is_known(one.low, one.high), 1),
        "measure": measure_name,
        "breakable": lambda path: Markup("/<wbr>").join(path.split("/")),
        "columns": even_columns,
        "verdict": lambda verdict: VERDICT_WORDS.get(verdict, verdict),
    }
    environment.tests["known"] = lambda one: is_known(one.low, one.high)
    return environment


def filled(template: str, /, **values: Any) -> bytes:
    return templates().get_template(template).render(values).encode(errors="replace")
