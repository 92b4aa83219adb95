"""Plant half-size, quality-60 copies among real images, and score `duplicates`.

copies.py FOLDER...     Each folder is scored on its own.
"""

import sys
import tempfile
from itertools import combinations
from pathlib import Path

from PIL import Image, ImageOps

from retriever import Index

EVERY = 4


def score(folder, scratch):
    originals = sorted(f for f in folder.rglob("*") if f.suffix.lower() in (".jpg", ".png"))
    (scratch / "copies").mkdir()
    original_of = {}
    for number, file in enumerate(originals[::EVERY]):
        image = ImageOps.exif_transpose(Image.open(file)).convert("RGB")
        copy = scratch / "copies" / f"{number}.jpg"
        image.resize((image.width // 2, image.height // 2)).save(copy, quality=60)
        original_of[str(copy)] = str(file)
    with Index(scratch / "index.db") as index:
        index.add(folder, scratch / "copies", labels="none")
        groups = [group.paths for group in index.duplicates()]
    found = sum(original_of.get(path) in group for group in groups for path in group)
    pairs = [
        [original_of.get(path, path) for path in pair]
        for g in groups
        for pair in combinations(g, 2)
    ]
    # Files that were identical before any planting are true duplicates too.
    right = sum(Path(one).read_bytes() == Path(other).read_bytes() for one, other in pairs)
    print(
        f"{folder.name:18} {found / len(original_of):7.1%} of {len(original_of)} copies found; "
        f"{right / max(len(pairs), 1):7.1%} of {len(pairs)} pairs right"
    )


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as temporary:
            score(Path(name).resolve(), Path(temporary).resolve())
