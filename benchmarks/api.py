"""Time the JSON API of a warm server: one client, and then eight for a minute.

api.py DB FOLDER     FOLDER holds the photos to ask about.
"""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from secrets import token_hex

import httpx
import numpy as np

TOKEN = {"Authorization": f"Bearer {os.environ.setdefault('RETRIEVER_TOKEN', token_hex())}"}


def client(address, photos, seconds):
    """Each request's milliseconds and status."""
    seen, end = [], time.monotonic() + seconds
    with httpx.Client(base_url=address, trust_env=False, headers=TOKEN) as http:
        for photo in cycle(photos):
            start = time.perf_counter()
            status = http.post("api/query", content=photo).status_code
            seen.append((1000 * (time.perf_counter() - start), status))
            if time.monotonic() > end:
                break
    return seen


def main(db, folder):
    files = sorted(Path(folder).rglob("*.jpg"))
    photos = [file.read_bytes() for file in files[:: max(1, len(files) // 300)]]
    command = ["retriever", "serve", "--port", "0", "--db", db]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://[^/]+/", server.stderr.readline())[0]
            for clients, seconds in ((1, 5), (8, 60)):
                with ThreadPoolExecutor(clients) as pool:
                    runs = [pool.submit(client, address, photos, seconds) for _ in range(clients)]
                times, statuses = np.concatenate([run.result() for run in runs]).T
                print(
                    f"{clients} at once: median {np.median(times):.1f} ms, 99th percentile "
                    f"{np.percentile(times, 99):.1f} ms, {len(times) / seconds:.0f} a second, "
                    f"{(statuses != 200).sum()} errors"
                )
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
