"""Measure how many images a second the coordinator could take from a cluster.

coordinator.py FOLDER

Indexes FOLDER through a real scheduler and two workers on loopback, and divides the images by the
processor time that the coordinator, and the scheduler, spent while the workers described them.
"""

import sys
import tempfile
import time
from pathlib import Path

from distributed import LocalCluster

from retriever import Index


def main(folder):
    marks = {}

    def mark(stage, done, total):
        if stage == "Describing" and done in (0, total):
            marks[done] = time.perf_counter(), time.process_time()

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        tempfile.TemporaryDirectory() as scratch,
        Index(Path(scratch, "index.db"), progress=mark) as index,
    ):
        index.add(folder, labels="none", scheduler=cluster.scheduler_address)
    images = max(marks)
    wall, processor = (end - start for start, end in zip(marks[0], marks[images], strict=True))
    a_worker, ceiling = images / wall / 2, images / processor
    print(f"{a_worker:.0f} images a second a worker; the ceiling is {ceiling:.0f} a second,")
    print(f"so one coordinator can feed about {ceiling / a_worker:.0f} workers on such images")


if __name__ == "__main__":
    main(sys.argv[1])
