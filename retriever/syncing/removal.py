"""Take an image, a folder or a root out of the list of files."""

import os

from retriever.errors import RetrieverError, UsageError
from retriever.imaging.scan import is_within
from retriever.labelling.photos import labels_meant, namesakes_hint
from retriever.store import corrections, files
from retriever.store.database import Database
from retriever.store.records import Edit


def take_out(db: Database, given: str) -> None:
    """A root is forgotten. A file under one is marked, so that later scans leave it out."""
    if not given:
        raise UsageError("An empty name would mean the whole working folder. Name what to remove.")
    # A link to an image is indexed under its own name, not under its target's.
    parent, name = os.path.split(os.path.abspath(given))
    forms = {os.path.abspath(given), os.path.join(os.path.realpath(parent), name)}
    if os.path.isdir(given):
        forms.add(os.path.realpath(given))

    def is_named(path: str) -> bool:
        return any(is_within(path, form) for form in forms)

    # Cameras reuse names, so a file's name stands for one photo, and a folder's for all it held.
    meant = {one.id for one in labels_meant(db, given)}
    copies = [
        one
        for one in corrections.with_outside_copies(db)
        if (one.id in meant and (one.path in forms or not os.path.exists(one.path)))
        or (is_named(one.path) and one.path not in forms)
    ]
    corrections.apply(db, Edit(removed=copies))
    is_found = bool(copies)
    for root in files.roots(db):
        if is_named(root.path):
            files.drop_root(db, root.id)
            is_found = True
            continue
        for form in (form for form in forms if is_within(form, root.path)):
            relative = os.path.relpath(form, root.path).replace(os.sep, "/")
            ids = files.ids_within(db, root.id, relative)
            files.set_state(db, ids, "removed")
            is_found = is_found or bool(ids)
    if not is_found:
        hint = "" if meant else namesakes_hint(db, given)
        raise RetrieverError(f"{given} is not in the index, so nothing was removed.{hint}")
