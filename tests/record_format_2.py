"""Make the fixtures of format 2, and record what they answer.

They stand for the files that people have, so they are never made again once it is released. A
later format gets its own.
"""

import gzip
import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import chdir, closing
from dataclasses import asdict
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from retriever import Index
from retriever.answering.stored_lot import restored
from retriever.labelling import actions
from retriever.labelling.checks import check
from retriever.store import browsing, history
from retriever.study.overview import steady_map
from support import FOREIGN, QUERY, SAMPLES, TRAY, encoded, nut

FIXTURES = Path(__file__).resolve().parent / "fixtures"
PLACE = "/photos"
CLASSIFIERS = ("knn", "svm-ovo", "mlp", "tree", "elm", "polynomial")
ASKED = [QUERY, SAMPLES / "queries/raw-broken.jpg", SAMPLES / "queries/roasted-whole.jpg", FOREIGN]
# The index knows this descriptor by the hash of these very bytes.
TINT = b"""
from retriever import Descriptor, Grid, LocalFeatures, resize

class Tint(Descriptor):
    def fit(self, pictures, labels):
        return {"usual": sum(one.rgb[one.mask].mean(axis=0) for one in pictures) / len(pictures)}

    def describe(self, picture):
        return picture.rgb[picture.mask].mean(axis=0) / self.learned["usual"]

    def describe_locally(self, picture):
        grid = Grid.of(picture, 96, 8)
        return LocalFeatures(resize(grid.rgb, *grid.inside.shape[::-1]), grid)
"""


def opened(path):
    Path("tint.py").write_bytes(TINT)
    return Index(path, ["tint.py"])


def copy_nuts(kind, state, numbers):
    os.makedirs(folder := f"reference/{kind}/{state}", exist_ok=True)
    for number in numbers:
        shutil.copy(nut(kind, number, state), folder)


def add_odd_files():
    """One that is dated, scanned and large enough for a preview; one deep; two of no use."""
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2019:07:14 12:00:00"
    large = Image.open(nut("roasted", 20)).resize((256, 256))
    dated = encoded(large, "JPEG", exif=exif, dpi=(300, 300))
    Path("reference/roasted/whole/dated.jpg").write_bytes(dated + bytes(200_000))
    grey = np.array(Image.open(nut("roasted", 21)).convert("L"), np.uint16)
    Image.fromarray(15 * grey).save("reference/roasted/whole/deep.png")
    Path("reference/empty.jpg").touch()
    Path("reference/layers.psd").touch()
    Path("labels.csv").write_text(
        "file,label,group\nraw/broken/01.jpg,raw/broken,first\nraw/broken/02.jpg,raw/broken,first\n"
    )


def make_reference():
    """It begins as an exported index, since no other has thumbnails."""
    copy_nuts("raw", "whole", [1, 2])
    with opened("sent.db") as sent, open("made.db", "wb") as file:
        sent.add("reference", descriptors=["shape", "tint.py"], mm_per_pixel=0.16)
        sent.share(file)
    copy_nuts("raw", "whole", range(3, 12))
    copy_nuts("raw", "broken", range(1, 8))
    copy_nuts("roasted", "whole", range(1, 7))
    add_odd_files()
    index = opened("made.db")
    index.add("reference", labels="labels.csv", good="raw/whole")
    index.remove("reference/raw/broken/07.jpg")
    index.label("reference/roasted/whole/01.jpg", "roasted/whole")
    index.rename("roasted", "toasted")
    return index


def make_lots(index):
    """One that a person has begun to check on the review page, and a tray that its sizes settle."""
    os.mkdir("lot")
    for state, count in (("whole", 6), ("broken", 2)):
        for number in range(20, 20 + count):
            shutil.copy(nut("raw", number, state), f"lot/{state}-{number}.jpg")
    Path("lot/empty.jpg").touch()
    about = {"supplier": "Finca Sol", "checker": "Ana", "date": "2027-01-04"}
    lot = index.grade("lot", limits="not raw/whole=10%", **about).record
    with index._reader.store.writing() as db:
        for one in (lot.objects[row] for row in lot.forecast.order[:3]):
            truth = f"raw/{one.name.partition('-')[0]}"
            check(db, lot.id, [actions.Answer(one.key, None, truth)])
    index.refit()
    with index._reader.store.writing() as db:
        actions.turn(db, history.to_undo(db, history.lot_scope(lot.id)).id, undo=True)
    tray = shutil.copy(TRAY, "tray.jpg")
    index.grade(tray, each_object=True, limits="length under 19=30%", **about)
    index.label(tray, "raw/broken", object=2, coin_mm=23)


def classifier_rows(index):
    rows = []
    for name in (*CLASSIFIERS, "svm"):
        index.add(classifier=name)
        with closing(sqlite3.connect(index.path)) as db:
            rows.append(
                (name, *db.execute("SELECT * FROM documents WHERE name = 'Vote'").fetchone())
            )
    return rows[:-1]


def hide_place(path):
    """Paths are text and bytes in many columns, but in none that has a checksum."""
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        for table in row_counts(path):
            for _, column, kind, *_ in db.execute(f"PRAGMA table_info({table})").fetchall():
                moved = f"CAST(replace({column}, ?1, ?2) AS {kind})"
                change = f"UPDATE {table} SET {column} = {moved} WHERE instr({column}, ?1)"
                db.execute(change, [os.getcwd(), PLACE])
        db.execute("VACUUM")
    assert os.fsencode(os.path.basename(os.getcwd())) not in Path(path).read_bytes()


def unpacked(name):
    Path(f"{name}.db").write_bytes(gzip.decompress((FIXTURES / f"{name}.db.gz").read_bytes()))
    return f"{name}.db"


def with_classifier(name):
    """The fixture with another classifier, which is one row of it. Its own is `svm`."""
    with closing(sqlite3.connect(path := unpacked("format-2"), isolation_level=None)) as db:
        db.execute("ATTACH ? AS other", [unpacked("format-2-classifiers")])
        row = "SELECT name, structure, arrays, checksum FROM other.votes WHERE method = ?"
        db.execute(f"INSERT OR REPLACE INTO documents {row}", [name])
    return path


def row_counts(path):
    with closing(sqlite3.connect(path)) as db:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '*sqlite_*'"
        return {
            table: db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for (table,) in db.execute(query).fetchall()
        }


def lines(values):
    return [" | ".join(map(str, one)) for one in values]


def graded(results):
    return lines(
        (one.label, one.verdict, one.confidence, one.oddity, one.box, best.path, best.similarity)
        for one in results
        for best in one.matches[:1]
    )


def verdicts(index):
    return graded(index.query(ASKED))


def answers(index):
    """What the whole fixture says, as lines of text."""
    info, summaries = index.info(), [index.lot(one.id).summary for one in index.lots()]
    lots = [
        (one.name, one.supplier, one.checker, one.date, one.result, one.checked, one.at_random)
        for one in summaries
    ]
    with index._reader.store.reading() as db:
        stored = [one for lot in summaries for one in restored(db, lot.id).results]
        scope, drawn = history.lot_scope(1), browsing.drawn_map(db)
        steps = [history.to_undo(db, scope).words, history.to_redo(db, scope).words]
    dated = index.query(QUERY, before="2020-01-01")[0].matches
    return {
        "info": lines([(info.images, info.corrections, info.good, info.mm_per_pixel, *info.roots)]),
        "labels": lines(info.labels.items()),
        "troubles": [*(one.path for one in info.skipped), *info.unsupported],
        "verdicts": verdicts(index),
        "dated": [one.path for one in dated],
        "lots": lines(lots),
        "limits": lines(asdict(one).values() for lot in summaries for one in lot.limits),
        "shares": lines(
            (one.name, one.count, one.share, one.low, one.high)
            for lot in summaries
            for one in lot.classes
        ),
        "stored answers": graded(stored),
        "steps": steps,
        "map": lines([(drawn.side, *drawn.places[:, 1])]),
    }


def record():
    with make_reference() as index:
        make_lots(index)
        rows = classifier_rows(index)
        steady_map(index._reader)
        index.label(TRAY.name, "raw/whole", object=4, refit=False)
        index.lots()
    hide_place("made.db")
    with closing(sqlite3.connect("classifiers.db")) as db, db:
        db.execute("CREATE TABLE votes (method, name, structure, arrays, checksum)")
        db.executemany("INSERT INTO votes VALUES (?, ?, ?, ?, ?)", rows)
    for name, path in (("format-2", "made.db"), ("format-2-classifiers", "classifiers.db")):
        (FIXTURES / f"{name}.db.gz").write_bytes(gzip.compress(Path(path).read_bytes(), mtime=0))
    with opened(unpacked("format-2")) as index:
        found = {"rows": row_counts(index.path), "answers": answers(index), "classifiers": {}}
    for name in CLASSIFIERS:
        with opened(with_classifier(name)) as index:
            found["classifiers"][name] = verdicts(index)
    (FIXTURES / "format-2.json").write_text(json.dumps(found, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        record()
