"""How the members that should be published differ from those that are."""

from sqlite_utils import Database

from retriever.imaging.framing import Framing
from retriever.store import members
from retriever.store.files import full_path
from retriever.store.records import Member
from retriever.store.vectors import framing_key

_TOUCHED = """(SELECT id FROM files WHERE stale
    UNION SELECT id FROM files WHERE root IS NULL
    UNION SELECT f.id FROM corrections c CROSS JOIN files f ON f.hash = c.hash
    UNION SELECT f.id FROM corrections c CROSS JOIN files f ON f.hash = c.kept_hash
    UNION SELECT file FROM members WHERE corrected)"""

_PICTURES = """CROSS JOIN photos photo ON photo.hash = f.hash AND photo.framing = :framing
    CROSS JOIN pictures p ON p.photo = photo.id"""

# An object's own correction beats one for its whole photo. Objects of one photo form a group.
_FROM_FILES = f"""SELECT r.path, f.path, p.number, f.id, p.id,
        coalesce(own.label, whole.label, cut.label, f.label),
        coalesce(f.grouping, CASE WHEN p.number THEN hex(substr(f.hash, 1, 8)) END),
        coalesce(own.id, whole.id, cut.id) IS NOT NULL
    FROM files f CROSS JOIN roots r ON r.id = f.root {_PICTURES}
    LEFT JOIN corrections own ON own.hash = f.hash AND own.number = p.number
    LEFT JOIN corrections whole ON whole.hash = f.hash AND whole.number = 0
    LEFT JOIN corrections cut ON cut.kept_hash = f.hash
    WHERE f.state = 'present' AND f.problem IS NULL"""

# A kept picture steps back while its original, or a crop saved from that, is in the index.
_FROM_KEPT = f"""SELECT NULL, c.path, c.number, f.id, p.id, c.label, hex(substr(c.hash, 1, 8)), 1
    FROM corrections c CROSS JOIN files f ON f.hash = c.kept_hash AND f.root IS NULL {_PICTURES}
    WHERE f.state = 'present' AND f.problem IS NULL AND NOT EXISTS (
        SELECT 1 FROM files WHERE hash = c.kept_hash AND root NOT NULL AND state = 'present'
    ) AND NOT EXISTS (
        SELECT 1 FROM files original
        CROSS JOIN photos ON photos.hash = original.hash AND photos.framing = :framing
        CROSS JOIN pictures ON pictures.photo = photos.id AND pictures.number = c.number
        WHERE original.hash = c.hash AND original.state = 'present' AND original.problem IS NULL)"""


def wanted(db: Database, framing: Framing, everything: bool, limit: int = -1) -> list[Member]:
    """The members that all files, or only the touched ones, should have."""
    touched = "" if everything else f"AND f.id IN {_TOUCHED}"
    rows = db.execute(
        f"{_FROM_FILES} {touched} UNION ALL {_FROM_KEPT} LIMIT :limit",
        {"framing": framing_key(framing), "limit": limit},
    )
    return [Member(full_path(row[0], row[1]), *row[2:]) for row in rows]


def difference(db: Database, framing: Framing) -> tuple[list[Member], dict[int, Member]]:
    """The members that arrive, and by id those that leave."""
    published = members.where(db, f"file IN {_TOUCHED}")
    next_ones = set(wanted(db, framing, everything=False))
    leaving = {number: member for number, member in published.items() if member not in next_ones}
    return sorted(next_ones.difference(published.values()), key=members.order), leaving
