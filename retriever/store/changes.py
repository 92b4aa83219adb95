"""How the references that should be published differ from those that are."""

from collections.abc import Iterator
from itertools import groupby

from retriever.imaging.framing import Framing
from retriever.search.neighbours import Reference
from retriever.store import corrections, references
from retriever.store.database import Database, box_from
from retriever.store.files import full_path
from retriever.store.identity import by_place, in_force
from retriever.store.records import Correction, framing_key

_TOUCHED = """(SELECT id FROM files WHERE stale
    UNION SELECT id FROM files WHERE root IS NULL
    UNION SELECT f.id FROM corrections c CROSS JOIN files f ON f.hash = c.hash
    UNION SELECT f.id FROM corrections c CROSS JOIN files f ON f.hash = c.kept_hash
    UNION SELECT file FROM members WHERE corrected)"""

_PICTURES = """CROSS JOIN photos photo ON photo.hash = f.hash AND photo.framing = ?
    CROSS JOIN pictures p ON p.photo = photo.id"""


def wanted(db: Database, framing: Framing, everything: bool) -> Iterator[Reference]:
    """The references that all files, or only the touched ones, should have."""
    every = corrections.every(db)
    of_photo: dict[bytes, list[Correction]] = {}
    for one in every:
        of_photo.setdefault(one.hash, []).append(one)
    of_copy = {one.kept_hash: one for one in every if one.kept_hash}
    shown: set[bytes | None] = set()
    rows = db.execute(
        f"""SELECT f.id, f.hash, r.path, f.path, coalesce(class, f.label), f.grouping,
            p.id, p.number, p.box
        FROM files f CROSS JOIN roots r ON r.id = f.root {_PICTURES}
        LEFT JOIN classes ON classes.label = f.label
        WHERE f.state = 'present' AND f.problem IS NULL
        {"" if everything else f"AND f.id IN {_TOUCHED}"} ORDER BY f.id""",
        [framing_key(framing)],
    )
    for (file, content, root, path, label, grouping), same in groupby(rows, lambda row: row[:6]):
        pictures = [row[6:] for row in same]
        # A crop that `--sort-into` saved is the same file as its object's kept copy.
        given = [of_copy.get(content)] * len(pictures)
        if content in of_copy:
            shown.add(content)
        if labels := of_photo.get(content):
            places = [(number, box_from(box)) for _, number, box in pictures]
            given = [
                max(filter(None, pair), key=lambda one: one.id, default=None)
                for pair in zip(given, in_force(labels, places), strict=True)
            ]
            shown |= {one.kept_hash for own in by_place(labels, places) for one in own}
            shown |= {one.kept_hash for one in labels if not one.number}
        for (picture, number, _), by in zip(pictures, given, strict=True):
            group = grouping or (photo_group(content) if number else None)
            name = by.label if by else label
            yield Reference(full_path(root, path), number, file, picture, name, group, bool(by))
    # A kept copy stands in for a picture that no indexed file shows.
    for file, content, picture in db.execute(
        f"""SELECT f.id, f.hash, p.id FROM files f {_PICTURES}
        WHERE f.root IS NULL AND f.state = 'present' AND f.problem IS NULL""",
        [framing_key(framing)],
    ).fetchall():
        if content not in shown and (by := of_copy.get(content)):
            yield Reference(by.path, by.number, file, picture, by.label, photo_group(by.hash), True)


def photo_group(content: bytes) -> str:
    """The objects of one photo form a group."""
    return content[:8].hex().upper()


def difference(db: Database, framing: Framing) -> tuple[list[Reference], dict[int, Reference]]:
    """The references that arrive, and by id those that leave."""
    published = references.where(db, f"file IN {_TOUCHED}")
    next_ones = set(wanted(db, framing, everything=False))
    leaving = {
        number: reference for number, reference in published.items() if reference not in next_ones
    }
    return sorted(next_ones.difference(published.values())), leaving
