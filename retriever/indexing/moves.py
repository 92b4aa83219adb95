"""Recognise files and roots that have moved."""

import contextlib
import hashlib
from pathlib import Path
from statistics import mode

from retriever.errors import ImageError
from retriever.imaging.decode import read_file
from retriever.imaging.scan import is_within
from retriever.indexing.survey import Survey, is_offline, prefix_of
from retriever.store import files
from retriever.store.database import Store
from retriever.store.records import Labelling, Root

# A missing root has moved when this share of its files has turned up elsewhere.
MOVED_SHARE = 0.5


def hash_candidates(store: Store, surveys: list[Survey]) -> None:
    """Hash the new files that have a known size, so that a moved file is not described again."""
    new = [(one, path) for one in surveys for path in one.scan.files if one.is_new(path)]
    with store.reading() as db:
        sizes = files.described_sizes(db) if new else set()
    for survey, path in new:
        if survey.scan.files[path][0] in sizes:
            with contextlib.suppress(ImageError):  # Describing it will give the cause.
                survey.hashes[path] = hashlib.sha256(read_file(Path(survey.path, path))).digest()


def is_taken_over(store: Store, root: Root, surveys: list[Survey], notes: list[str]) -> bool:
    """Whether a scanned root now holds this one's files. If so, it takes over their labels."""
    for survey in surveys:
        if is_within(root.path, survey.path) and survey.reaches(prefix_of(root.path, survey.path)):
            _inherit(survey, root.labelling, prefix_of(root.path, survey.path))
            return True
    if not is_offline(root.path):
        return False
    with store.reading() as db:
        old = {path: file for path, file in files.under(db, root.id).items() if file.hash}
    for survey in surveys:
        arrived = {content: path for path, content in survey.hashes.items()}
        moves = [(path, arrived[file.hash]) for path, file in old.items() if file.hash in arrived]
        if moves and len(moves) >= MOVED_SHARE * len(old):
            prefix = mode(
                new.removesuffix(path) if new.endswith(path) else "" for path, new in moves
            )
            _inherit(survey, root.labelling, prefix)
            notes.append(f"{root.path} has moved to {Path(survey.path, prefix)}.")
            return True
    return False


def _inherit(survey: Survey, old: Labelling, prefix: str) -> None:
    own = survey.labelling
    survey.labelling = Labelling(
        own.mode if survey.known or prefix else old.mode,
        {prefix + part: name for part, name in old.named.items()} | own.named,
        own.sheet or old.sheet,
        {prefix + path: row for path, row in old.rows.items()} | own.rows,
    )
