"""What a saved page calls its files and folders.

A page may be mailed, so it gives as much of a path as tells files apart, and no more.
"""

import os
from collections import Counter
from collections.abc import Iterable
from datetime import date
from pathlib import PurePath

from retriever.index import Index
from retriever.text import listed, printable

MOST_FOLDERS = 3


def tails(paths: Iterable[str]) -> dict[str, str]:
    """The shortest end of each path that no other has.

    >>> list(tails(["/lots/a/1.jpg", "/lots/b/1.jpg", "/lots/b/2.jpg"]).values())
    ['a/1.jpg', 'b/1.jpg', '2.jpg']
    """
    parts = {path: PurePath(path).parts for path in paths}
    ends = Counter(one[-n:] for one in set(parts.values()) for n in range(1, len(one) + 1))

    def tail(one: tuple[str, ...]) -> str:
        own = (one[-n:] for n in range(1, len(one)) if ends[one[-n:]] == 1)
        return printable(PurePath(*next(own, one)).as_posix())

    return {path: tail(one) for path, one in parts.items()}


class FileNames:
    """Names a file from its indexed or graded folder down, and any of the `others` by its tail."""

    def __init__(self, index: Index, others: Iterable[str] = (), lots: Iterable[str] = ()) -> None:
        self._groups = [tails(sorted(roots, key=len)) for roots in (index.roots, lots)]
        self._tails = tails(others)

    def __call__(self, path: str, with_root: bool = False) -> str:
        for roots in self._groups:
            for root, name in roots.items():
                if path.startswith(start := os.path.join(root, "")):
                    below = printable(PurePath(path.removeprefix(start)).as_posix())
                    return f"{name}/{below}" if with_root or len(roots) > 1 else below
        return self._tails.get(path) or printable(os.path.basename(path))

    def folder(self, path: str) -> str:
        return self(path, with_root=True).rpartition("/")[0]


def folders(paths: Iterable[str]) -> str:
    return listed(sorted(tails(paths).values()), MOST_FOLDERS)


def provenance(index: Index) -> str:
    """`Index nuts.db, of reference · saved on 2027-01-04`."""
    held = f", of {folders(roots)}" if (roots := index.roots) else ""
    return f"Index {printable(index.path.name)}{held} · saved on {date.today()}"
