"""Time searching and grading through the command, Python and the web, on small and large inputs.

features.py WORK --library DB... --reference DIR --lot DIR --good DIR --trays DIR

    --library    indexes of photos; one made with the preset photos is searched by words too
    --reference  two classes or more, and --lot more of the same goods
    --good       good samples alone, in one subfolder
    --trays      photos of many objects each

The command starts afresh each time. Python and the server have answered once before.
"""

import argparse
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from secrets import token_hex
from statistics import median

import httpx
from PIL import Image

from retriever import Index
from retriever.report.certificate import certificates
from timing import timed

TOKEN = {"Authorization": f"Bearer {os.environ.setdefault('RETRIEVER_TOKEN', token_hex())}"}
# A job is run three times, unless once takes this many seconds.
LONG = 2


def seconds(job):
    def once():
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    first = once()
    return first if first > LONG else median([first, once(), once()])


def photos_in(folder):
    return sorted(one for one in Path(folder).rglob("*") if one.suffix.lower() in (".jpg", ".png"))


def make_lot(source, lot, count):
    """Bytes after a picture's end make it another file with the same picture."""
    lot.mkdir()
    for number, photo in zip(range(count), cycle(photos_in(source))):
        (lot / f"{number}{photo.suffix}").write_bytes(photo.read_bytes() + str(number).encode())
    return lot


@contextmanager
def doors(db, photo):
    """Yields the index, a client of its server, and a function that times one job at each door."""
    command = ["retriever", "serve", "--port", "0", "--db", db]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, Index(db) as index:

        def row(job, arguments, python, request):
            jobs = (
                lambda: timed(*arguments, "--db", db),
                python,
                lambda: request().raise_for_status(),
            )
            print(f"{job:44}" + "".join(f"{seconds(one):10.3f}" for one in jobs), flush=True)

        try:
            address = next(filter(None, (re.search(r"http://[^/]+/", n) for n in server.stderr)))[0]
            with httpx.Client(base_url=address, trust_env=False, headers=TOKEN, timeout=900) as web:
                index.query(photo)
                web.post("api/query", content=photo.read_bytes())
                yield index, web, row
        finally:
            server.terminate()


def searching(db, work):
    with Index(db) as index:
        info, folder = index.info(), Path(index.roots[0])
    photo, copy = Path(next(folder.rglob("*.jpg"))), work / "copy.jpg"
    with Image.open(photo) as image:
        image.crop((image.width // 8, 0, image.width, image.height)).save(copy)
    searches = {
        "query": (copy, {}),
        "--original": (copy, {"original": True}),
        "--in": (copy, {"in": str(photo.parent)}),
        "--after": (copy, {"after": "2000"}),
        **(
            {"--text": (None, {"text": "a dog on a beach"})} if "siglip" in info.descriptors else {}
        ),
    }
    with doors(db, photo) as (index, web, row):

        def search(job, image, options):
            flags = [f"--{k}" if v is True else f"--{k}={v}" for k, v in options.items()]
            named = {"in_folder" if k == "in" else k: v for k, v in options.items()}
            row(
                f"{job}, among {info.images:,}",
                ["query", *filter(None, [image]), *flags],
                lambda: index.query(image or (), **named),
                lambda: web.post("api/query", params=options, content=image and image.read_bytes()),
            )

        for job, (image, options) in searches.items():
            search(job, image, options)
        examples = {"like": copy.read_bytes(), "unlike": photo.read_bytes()}
        row(
            f"--like and --unlike, among {info.images:,}",
            ["query", "--like", copy, "--unlike", photo],
            lambda: index.query(like=[copy], unlike=[photo]),
            lambda: web.post("api/query", files=examples),
        )
        duplicates = ["duplicates"], index.duplicates, lambda: web.get("api/duplicates")
        row(f"duplicates, among {info.images:,}", *duplicates)


def grading(db, lots, work, has_trays=False):
    with doors(db, photos_in(lots[0])[0]) as (index, web, row):
        what = index.classes[0] if len(index.classes) > 1 else f"not {index.classes[0]}"
        form = {"what": [what], "most": ["5"], "trays": has_trays}

        def measure(lot):
            row(
                f"grade {lot.name}",
                ["grade", lot, "--limit", f"{what}=5%", "--summary"],
                lambda: index.grade(lot, limits=f"{what}=5%").summary,
                lambda: web.post("lots", json={"folder": str(lot), **form}),
            )
            summary = index.lot(lot.name).summary
            row(
                f"  its certificate, of {summary.objects:,} objects",
                ["lots", lot.name, "--certificate", work / "certificate.html"],
                lambda: certificates(index, [index.lot(lot.name).record]),
                lambda: web.get(f"lots/{summary.id}/certificate"),
            )

        for lot in lots:
            measure(lot)
        row("lots", ["lots"], index.lots, lambda: web.get("views/lots"))
        if index.info().good:
            photo = photos_in(lots[0])[0]
            row(
                "one photo's heat map",
                ["query", photo, "--html", work / "heat.html"],
                lambda: index.heat_map(index.query(photo)[0]),
                lambda: web.post("find", files={"image": photo.read_bytes()}),
            )


def main(work, library, reference, lot, good, trays):
    shutil.rmtree(work := work.absolute() / "features", ignore_errors=True)
    work.mkdir(parents=True)
    print(f"{'seconds':44}{'command':>10}{'Python':>10}{'web':>10}")
    for db in library:
        searching(db, work)
    for name, source, goods, counts, options in (
        ("photos", reference, lot, (20, 500), []),
        ("photos for defects", good, good, (10, 100), []),
        ("trays", trays, trays, (1, 10), ["--each-object", "--label", "seed", "--good", ""]),
    ):
        if source:
            db = work / f"{name}.db"
            spent = timed("index", source, *options, "--db", db)[0]
            print(f"{f'index {len(photos_in(source))} {name}':44}{spent:10.3f}")
            lots = [make_lot(goods, work / f"{count} {name}", count) for count in counts]
            grading(db, lots, work, has_trays=source is trays)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--library", nargs="*", default=[], type=Path)
    for option in ("--reference", "--lot", "--good", "--trays"):
        parser.add_argument(option, type=Path)
    main(**vars(parser.parse_args()))
