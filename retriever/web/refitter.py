"""Learn saved labels behind the scenes, so that the page never waits for it.

The index itself says whether any are waiting, so a restart goes on where the last run ended. Each
refit is a process of its own: it holds up no request, and whatever goes wrong ends only it.
"""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.index import Index
from retriever.store import unlearned
from retriever.store.database import Store

# A grader labels several in a row, and one refit should serve them all.
QUIET_SECONDS = 1.5
RETRY_SECONDS = 10.0
NICENESS = 5


class Refitter:
    """`problem` is why the waiting labels could not be learned."""

    def __init__(self, store: Store, plugins: Sequence[Path]) -> None:
        self._store, self._plugins = store, plugins
        self._turn, self._closing = threading.Lock(), threading.Event()
        self.problem: str | None = None
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def paused(self) -> AbstractContextManager[bool]:
        """Waits for a refit that has begun, and keeps the next from beginning."""
        return self._turn

    def close(self) -> None:
        """Learn what is still waiting."""
        self._closing.set()
        self._thread.join()

    def _watch(self) -> None:
        before, is_closing = 0, False
        while not is_closing:
            is_closing = self._closing.wait(RETRY_SECONDS if self.problem else QUIET_SECONDS)
            try:
                with self._store.reading() as db:
                    newest = unlearned.newest(db)
                if not newest:
                    self.problem = None
                elif newest == before or is_closing:
                    self.problem = self._refit()
                before = newest
            except (RetrieverError, OSError) as error:
                self.problem = str(error)

    def _refit(self) -> str | None:
        files = map(str, [self._store.path, *self._plugins])
        with self._turn:
            done = subprocess.run(
                [sys.executable, "-P", "-m", __name__, *files],
                capture_output=True,
                errors="replace",
                start_new_session=True,  # So that it outlasts Ctrl-C and a closed terminal.
            )
        said = done.stderr.strip().splitlines() or ["The refit crashed."]
        return said[-1] if done.returncode else None


def _main(path: str, *plugins: str) -> None:
    logging.disable()
    if sys.platform != "win32":
        os.nice(NICENESS)
    try:
        with Index(path, plugins) as index:
            index.refit()
    except RetrieverError as error:
        sys.exit(" ".join(str(error).splitlines()))


if __name__ == "__main__":
    _main(*sys.argv[1:])
