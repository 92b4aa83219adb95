"""Pass the engine's warnings on to the request that caused them."""

import json
import logging
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from typing import Any

from fastapi import Response

from retriever.index import Index
from retriever.text import counted

MOST_WARNINGS = 100
log = logging.getLogger("retriever")


@contextmanager
def warnings_of(index: Index) -> Iterator[list[str]]:
    """The list is filled as the block ends. Other requests run in other threads."""
    said: list[str] = []
    handler, thread = BufferingHandler(sys.maxsize), threading.get_ident()
    handler.addFilter(lambda one: one.thread == thread and one.levelno >= logging.WARNING)
    log.addHandler(handler)
    try:
        yield said
    finally:
        log.removeHandler(handler)
    if pending := index.pending:
        said.append(
            f"These answers may lack {counted(pending, 'image')} still to be indexed. "
            "If 'retriever index' is not running, run it to finish."
        )
    said += [*dict.fromkeys(one.getMessage() for one in handler.buffer)][:MOST_WARNINGS]


def as_lines(records: Iterable[dict[str, Any]], warnings: list[str]) -> Response:
    """The body is what `--json` prints, so the warnings go in a header."""
    lines = "".join(json.dumps(record) + "\n" for record in records)
    headers = {"Retriever-Warnings": json.dumps(warnings)} if warnings else {}
    return Response(lines, 200, headers, "application/x-ndjson")
