"""Photos that have to be described again: under another white level, or by a better reader."""

from collections.abc import Iterable

from retriever.extraction.features import PhotoFeatures
from retriever.imaging.framing import Framing
from retriever.store import previews
from retriever.store.database import EACH, Database, id_list
from retriever.store.files import full_path
from retriever.store.records import framing_key

_FILES = """CROSS JOIN files f ON f.hash = p.hash AND f.state = 'present'
    CROSS JOIN roots r ON r.id = f.root WHERE framing = ?"""


def peaks(db: Database, framing: Framing) -> list[float]:
    """Of the references that are deep and declare no white."""
    query = f"SELECT peak FROM photos p INDEXED BY deep_photos {_FILES} AND peak NOT NULL"
    return [peak for (peak,) in db.execute(query, [framing_key(framing)])]


def outdated(db: Database, framing: Framing) -> list[tuple[int, str]]:
    """The photos that an earlier release read, each with a file that has it."""
    return _with_paths(db, "outdated_photos", "outdated", [framing_key(framing)])


def under_other_white(db: Database, framing: Framing) -> list[tuple[int, str]]:
    condition = "peak NOT NULL AND white IS NOT ?"
    return _with_paths(db, "deep_photos", condition, [framing_key(framing), framing.white])


def undated(db: Database, framing: Framing) -> list[tuple[int, str]]:
    """Format 1 kept neither a photo's date nor its preview."""
    return _with_paths(db, "photos_to_date", "taken IS NULL", [framing_key(framing)])


def add_date(db: Database, number: int, photo: PhotoFeatures) -> None:
    """With the preview, unless the file has become another."""
    change = "UPDATE photos SET taken = ? WHERE id = ? AND hash = ?"
    if db.execute(change, [str(photo.taken or ""), number, photo.hash]).rowcount:
        previews.save(db, number, photo.preview)


def _with_paths(
    db: Database, index: str, condition: str, values: list[object]
) -> list[tuple[int, str]]:
    query = f"SELECT p.id, r.path, f.path FROM photos p INDEXED BY {index} {_FILES} AND {condition}"
    return [(photo, full_path(root, path)) for photo, root, path in db.execute(query, values)]


def retire(db: Database, photos: Iterable[int]) -> None:
    """Have their files described again. Queries use them until the next publication."""
    ids = id_list(photos)
    chosen = f"SELECT hash FROM photos WHERE id IN {EACH}"
    db.execute(f"UPDATE files SET stale = 1 WHERE hash IN ({chosen})", ids)
    db.execute(f"UPDATE photos SET framing = NULL, outdated = 1 WHERE id IN {EACH}", ids)
