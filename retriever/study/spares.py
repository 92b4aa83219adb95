"""Choose which of a picture's files to keep, and which can go with nothing lost."""

import hashlib
from functools import lru_cache
from typing import NamedTuple

from retriever.errors import ImageError
from retriever.imaging.decode import read_file
from retriever.imaging.loss import Pair
from retriever.imaging.version import Version, read_version
from retriever.store.references import IndexedFile
from retriever.study.ties import Ties


class Advice(NamedTuple):
    """A file is spare if it has a `stand_in`."""

    entry: IndexedFile
    reason: str
    stand_in: IndexedFile | None = None


def indexed_bytes(entry: IndexedFile) -> bytes:
    """The file as it was indexed. An edit can leave its size and time as they were."""
    data = read_file(entry.path)
    if hashlib.sha256(data).digest() != entry.hash:
        raise ImageError("changed since it was indexed")
    return data


def advise(contents: list[list[IndexedFile]], ties: Ties) -> list[Advice]:
    """Advice on each file, the one to keep first. A spare file's stand-in is never spare itself.

    Args:
        contents: copies of one picture, largest first, each as its byte-identical files.
    """
    contents = [sorted(files, key=ties.claim) for files in contents]
    try:
        best, losses = _compare([files[0] for files in contents], ties)
    except (ImageError, MemoryError):
        best, losses = 0, dict.fromkeys(range(len(contents)), "could not be compared")
    kept = contents[best][0]
    losses[best] = _why_kept(contents, best, ties)
    advice = []
    for number in sorted(range(len(contents)), key=lambda number: number != best):
        # The files that stay, and that hold all of this content.
        staying = [] if losses[number] else [kept]
        for entry in contents[number]:
            held = [ties.loss(entry.path, entry.hash, one.path, one.hash) for one in staying]
            if None in held:
                stand_in = staying[held.index(None)]
                is_same = stand_in.hash == entry.hash
                reason = "an identical copy" if is_same else "a copy that adds nothing"
                advice.append(Advice(entry, reason, stand_in))
            else:
                advice.append(Advice(entry, str(held[0] if held else losses[number])))
                staying.append(entry)
    return advice


def _why_kept(contents: list[list[IndexedFile]], best: int, ties: Ties) -> str:
    kept, *same = contents[best]
    if len(contents) == 1:
        return ties.why_before(kept, same[0]) if same else "the largest"
    if best and ties.rank(kept.path) < ties.rank(contents[0][0].path):
        return "in a folder that you prefer, and as good as any"
    return "the likeliest original" if best else "the largest"


def _compare(indexed: list[IndexedFile], ties: Ties) -> tuple[int, dict[int, str | None]]:
    """Which to keep, and what would be lost with each of the others."""

    @lru_cache(maxsize=3)
    def version(number: int) -> Version:
        return read_version(indexed_bytes(indexed[number]))

    def pair(kept: int, other: int) -> Pair:
        return Pair(version(kept), version(other))

    def precedence(number: int) -> tuple[int, int]:
        return ties.rank(indexed[number].path), indexed[number].mtime

    best = 0
    losses: dict[int, str | None] = {}
    for number in range(1, len(indexed)):
        both = pair(best, number)
        if both.is_other_better(wins_ties=precedence(number) < precedence(best)):
            best, losses = number, {}
        else:
            losses[number] = both.loss()
    # Those that came before the best have yet to be compared with it.
    losses |= {number: pair(best, number).loss() for number in range(best)}
    return best, losses
