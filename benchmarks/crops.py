"""Make any number of distinct images with real content, as seeded crops of other images.

crops.py SOURCE TARGET COUNT [--start N]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

SIDE = 96


def _write(job, sources, target, numbers):
    """All the crops of one source. A crop's folder is its source's, so labels mean something."""
    source = sources[job]
    folder = target / source.parent.name
    folder.mkdir(parents=True, exist_ok=True)
    image = Image.open(source).convert("RGB")
    image.thumbnail((320, 320))
    for number in numbers[(job - numbers.start) % len(sources) :: len(sources)]:
        rng = np.random.default_rng(number)
        size = np.array(image.size) * rng.uniform(0.45, 1, 2)
        corner = (image.size - size) * rng.random(2)
        crop = image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, (*corner, *(corner + size)))
        crop = ImageEnhance.Brightness(crop).enhance(rng.uniform(0.8, 1.2))
        crop.rotate(90 * rng.integers(4)).save(folder / f"{job}-{number}.jpg", quality=85)


def make_crops(source, target, count, start=0):
    sources = sorted(f for f in source.rglob("*") if f.suffix.lower() in (".jpg", ".png"))
    sources = [sources[n] for n in np.random.default_rng(0).permutation(len(sources))]
    numbers = range(start, start + count)
    jobs = sorted({number % len(sources) for number in numbers[: len(sources)]})
    with ProcessPoolExecutor() as pool:
        write = partial(_write, sources=sources, target=target, numbers=numbers)
        list(pool.map(write, jobs, chunksize=256))
    return target


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("count", type=int)
    parser.add_argument("--start", type=int, default=0)
    make_crops(**vars(parser.parse_args()))
