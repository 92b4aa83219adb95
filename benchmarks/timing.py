"""Run the installed command, and measure its time and memory."""

import contextlib
import subprocess
import sys
import time

import psutil


def timed(*arguments):
    """Seconds, and the peak of the resident megabytes of the command and its workers together."""
    start, peak = time.perf_counter(), 0
    command = ["retriever", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(one.memory_info().rss for one in family))
        with contextlib.suppress(psutil.TimeoutExpired):
            process.wait(min(0.2, 0.01 + (time.perf_counter() - start) / 50))
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, peak / 2**20


def show(job, seconds, megabytes=None):
    memory = f"{megabytes:7.0f} MB" if megabytes else ""
    print(f"{job:34}{seconds:10.3f} s{memory}", flush=True)
