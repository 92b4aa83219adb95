"""Copy an index for someone who does not have its photos."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from retriever.answering import pixels
from retriever.answering.snapshot import Reader
from retriever.progress import Progress, reported
from retriever.store import history, lots, references, thumbnails
from retriever.store.database import Store

THUMBNAIL_SIDE = 256


def write_shared(reader: Reader, file: BinaryIO, progress: Progress) -> list[str]:
    """With a small picture of each reference, and no lots. Returns those that could not be read."""
    with tempfile.TemporaryDirectory() as scratch:
        with reader.current() as snapshot:
            reader.store.copy_to(copy := Path(scratch, "shared.db"))
        lacking = []
        with closing(Store(copy)) as store, store.writing() as db:
            for number in lots.names(db):
                lots.delete(db, number)
            history.forget(db)
            every = sorted({one.picture: one for one in references.every(db).values()}.values())
            for one in reported(every, progress, "Copying", len(every)):
                white = snapshot.state.framing.white
                if (rgb := pixels.of_reference(store, one.match(), THUMBNAIL_SIDE, white)) is None:
                    lacking.append(one.path)
                else:
                    thumbnails.save(db, one.picture, pixels.jpeg(rgb))
        with copy.open("rb") as whole:
            shutil.copyfileobj(whole, file)
    return lacking
