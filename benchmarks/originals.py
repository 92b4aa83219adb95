"""Measure `query --original`: what it finds, what it claims wrongly, and how long it takes.

originals.py JOB PHOTOS WORK [COUNT]     WORK is a new folder. The jobs:

find      Edited and photographed copies of COUNT photos, with their originals left out, then in.
shots     The same, where each photo stands for a scene that is shot three times.
shared    Different photos that share a screenshot's page, a caption, a frame or a logo.
large     Copies among COUNT pictures that are cut from the other photos.
time      Whole processes, on a library of COUNT photos of 12 megapixels.
"""

import random
import shutil
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import mean, median

import numpy as np
from PIL import Image, ImageOps

from made_copies import DECORATIONS, EDITS, another_shot, crop, phone
from retriever import Index
from timing import show, timed

TWELVE_MEGAPIXELS = 4032, 3024


def photos_in(folder, count=None):
    files = sorted(f for f in folder.rglob("*") if f.suffix.lower() in (".jpg", ".jpeg", ".png"))
    return files[:: max(1, len(files) // (count or len(files)))][:count]


def opened(file, side=1000):
    image = ImageOps.exif_transpose(Image.open(file)).convert("RGB")
    image.thumbnail((side, side))
    return image


def table(rng, photos):
    """Clutter in which no photo is whole enough to be named."""
    clutter = Image.new("RGB", (800, 800))
    for place in range(4):
        part = crop(opened(rng.choice(photos)), rng, 0.2).resize((400, 400))
        clutter.paste(part, (place % 2 * 400, place // 2 * 400))
    return clutter


def write_copies(originals, clutter, folder):
    """Each copy's edit and original, by its path."""
    rng, truth = random.Random(0), {}
    edits = EDITS | {"phone": lambda image, rng: phone(image, rng, table(rng, clutter))}
    folder.mkdir(parents=True)
    for original in originals:
        for name, edit in edits.items():
            file = folder / f"{len(truth)}.jpg"
            edit(opened(original), rng).save(file, quality=rng.choice([50, 70, 85]))
            truth[file] = name, original.resolve()
    return truth


def asked(folders, db, truth):
    """The paths that are named for each copy."""
    with Index(db) as index:
        index.add(*folders, labels="none")
        results = index.query(list(truth), original=True)
    return [[Path(match.path) for match in result.matches] for result in results]


def show_found(answers, truth):
    found = defaultdict(list)
    for paths, (edit, original) in zip(answers, truth.values(), strict=True):
        found[edit].append(paths[:1] == [original])
    shares = {edit: 100 * mean(hits) for edit, hits in found.items()}
    print(", ".join(f"{edit} {share:.0f}" for edit, share in shares.items()))
    print(f"original first: {mean(shares.values()):.1f}% of {len(truth)}")


def show_claims(answers, truth):
    wrong = [(copy, paths[0]) for paths, copy in zip(answers, truth, strict=True) if paths]
    for copy, path in wrong:
        print(f"  {copy.name} ({truth[copy][0]} of {truth[copy][1].name}) is taken for {path.name}")
    print(f"claimed though the original is not there: {len(wrong)} of {len(truth)}")


def split(photos, count, work):
    """Copy the photos into the originals and the rest."""
    chosen = set(photos_in(photos, count))
    for number, file in enumerate(photos_in(photos)):
        folder = work / ("originals" if file in chosen else "rest")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder / f"{number}-{file.name}")
    originals, rest = photos_in(work / "originals"), photos_in(work / "rest")
    return write_copies(originals, rest, work / "copies"), rest


def find(photos, work, count=30):
    truth, _ = split(photos, count, work)
    show_claims(asked([work / "rest"], work / "index.db", truth), truth)
    show_found(asked([work / "originals"], work / "index.db", truth), truth)


def shots(photos, work, count=20):
    (work / "shots").mkdir(parents=True)
    rng = random.Random(0)
    for number, file in enumerate(photos_in(photos, count)):
        for shot in range(3):
            another_shot(opened(file, 1800), rng).save(
                work / f"shots/{number}-{shot}.jpg", quality=92
            )
    find(work / "shots", work, len(photos_in(work / "shots")) // 3)


def shared(photos, work, count=20):
    files, truth = photos_in(photos, 2 * count), {}
    for side, some in (("library", files[::2]), ("copies", files[1::2])):
        (work / side).mkdir(parents=True)
        for (number, file), (name, decorate) in product(enumerate(some), DECORATIONS.items()):
            made = work / side / f"{number}-{name}.jpg"
            decorate(opened(file), random.Random(number // 4)).save(made, quality=85)
            truth |= {made: (name, file)} if side == "copies" else {}
    show_claims(asked([work / "library"], work / "index.db", truth), truth)


def large(photos, work, size=100_000):
    truth, rest = split(photos, 15, work)
    rng = random.Random(0)
    for number, file in enumerate(rest):
        (folder := work / f"cut/{number}").mkdir(parents=True)
        image = opened(file, 640)
        for part in range(size // len(rest)):
            cut = crop(ImageOps.mirror(image) if part % 2 else image, rng)
            ImageOps.contain(cut, (384, 384)).save(folder / f"{part}.jpg", quality=85)
    show_found(asked([work / "originals", work / "cut"], work / "index.db", truth), truth)
    show_times(list(truth)[:: len(truth) // 9], work / "index.db", "found")


def show_times(copies, db, job):
    runs = [timed("query", "--original", copy, "--db", db) for copy in copies]
    show(f"{job}, median", *map(median, zip(*runs, strict=True)))
    show(f"{job}, slowest", *max(runs))


def time(photos, work, count=120):
    (work / "library").mkdir(parents=True)
    rng, files = random.Random(0), photos_in(photos, count + 2)
    # Grain gives the files a camera's size, on which the time to decode them depends.
    grain = np.random.default_rng(0).integers(0, 12, (*TWELVE_MEGAPIXELS[::-1], 1), np.uint8)
    for number, file in enumerate(files[2:]):
        rgb = np.asarray(ImageOps.fit(opened(file, 4032), TWELVE_MEGAPIXELS))
        Image.fromarray(rgb.clip(0, 243) + grain).save(work / f"library/{number}.jpg", quality=92)
    show("index", *timed("index", work / "library", "--labels", "none", "--db", work / "index.db"))
    for job, originals in (("found", photos_in(work / "library", 2)), ("not found", files[:2])):
        copies = list(write_copies(originals, files[:1], work / job))
        copies.append(work / job / "phone.jpg")
        phone(opened(originals[1]), rng, opened(files[0]), TWELVE_MEGAPIXELS).save(copies[-1])
        show_times(copies, work / "index.db", job)


if __name__ == "__main__":
    job = {"find": find, "shots": shots, "shared": shared, "large": large, "time": time}[
        sys.argv[1]
    ]
    job(Path(sys.argv[2]), Path(sys.argv[3]), *map(int, sys.argv[4:]))
