"""Score and time searching by words.

words.py FOLDER [--say THEME=WORDS]... [--db FILE] [--peer PYTHON]

The folder that a photo lies in names its theme, and each theme's name is searched for, unless
--say gives other words: the Wang set's `africa` is "African people and villages", not elephants.
With --db the index is kept, or one that is there is used. With --peer, a Python that has torch,
transformers, sentencepiece and protobuf, indexing is timed beside transformers on the same photos.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from statistics import mean, median

from retriever import Index
from retriever_plugins.siglip import IMAGE_TOWER, Siglip
from timing import show, timed

TOP = 10
# Its time leaves out importing and loading, while retriever's is the whole command's.
PEER = """
import sys, time, torch
from PIL import Image
from transformers import AutoModel, AutoProcessor
model = AutoModel.from_pretrained(sys.argv[1]).eval()
processor = AutoProcessor.from_pretrained(sys.argv[1])
paths, start = sys.stdin.read().splitlines(), time.perf_counter()
for first in range(0, len(paths), 16):
    photos = [Image.open(path).convert("RGB") for path in paths[first : first + 16]]
    with torch.inference_mode():
        model.get_image_features(**processor(images=photos, return_tensors="pt"))
print(time.perf_counter() - start)
"""


def precision(index, theme, words):
    (result,) = index.query(text=words, top=TOP)
    return mean(Path(match.path).parent.name == theme for match in result.matches)


def peer_seconds(python, paths):
    command = [python, "-c", PEER, IMAGE_TOWER.repository]
    done = subprocess.run(
        command, input="\n".join(paths), stdout=subprocess.PIPE, text=True, check=True
    )
    return float(done.stdout.split()[-1])


def main(folder, said, db, peer):
    Siglip().prepare()
    if not db.exists():
        ours, memory = timed("index", folder, "--preset", "photos", "--labels", "none", "--db", db)
        show("index --preset photos", ours, memory)
    with Index(db) as index:
        paths = list(map(str, index.export().paths))
        themes = sorted({Path(path).parent.name for path in paths})
        scores = [precision(index, theme, said.get(theme, theme)) for theme in themes]
    for theme, score in [*zip(themes, scores, strict=True), (f"precision@{TOP}", mean(scores))]:
        print(f"{theme:34}{100 * score:10.1f} %")
    runs = [timed("query", "--text", theme, "--db", db) for theme in themes[:5]]
    show("query --text", *map(median, zip(*runs, strict=True)))
    if peer:
        theirs = peer_seconds(peer, paths)
        show("transformers", theirs)
        print(
            f"{len(paths) / ours:.1f} photos a second against {len(paths) / theirs:.1f}: "
            f"{theirs / ours:.2f} times as fast"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--say", action="append", default=[], type=lambda one: one.split("=", 1))
    parser.add_argument("--db", type=Path)
    parser.add_argument("--peer")
    given = parser.parse_args()
    if given.peer and given.db and given.db.exists():
        parser.error("--peer times a new index, so --db must name a file that is not there")
    with tempfile.TemporaryDirectory() as scratch:
        main(given.folder, dict(given.say), given.db or Path(scratch, "words.db"), given.peer)
