"""Paths that a person has pasted."""

import os
import shlex
from contextlib import suppress
from urllib.parse import urlsplit
from urllib.request import url2pathname

from retriever.errors import UsageError


def pasted_path(text: str) -> str:
    """A path as file managers and terminals copy it: quoted, escaped, or as an address."""
    bare = text.strip().strip("\"'\u201c\u201d\u2018\u2019\u202a")
    readings = [text, bare]
    with suppress(ValueError):
        readings += [url2pathname(urlsplit(bare).path)] * bare.startswith("file:")
        readings += [" ".join(shlex.split(text))]
    for path in map(os.path.expanduser, readings):
        if os.path.exists(path):
            return path
    raise UsageError(f"There is no folder or photo at {os.path.abspath(bare)}.")
