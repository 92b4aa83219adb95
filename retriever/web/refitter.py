"""Refit behind the scenes, so that the page never waits for it."""

import threading

from retriever.errors import RetrieverError
from retriever.index import Index

# A grader labels several in a row, and one refit should serve them all.
QUIET_SECONDS = 1.0
RETRY_SECONDS = 10.0


class Refitter:
    """Publishes saved labels on a thread of its own. `problem` is why it last could not."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._changed = threading.Condition()
        self._asked = self._done = 0
        self._is_closing = False
        self.problem: str | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def is_busy(self) -> bool:
        return self._done < self._asked

    def ask(self) -> None:
        with self._changed:
            self._asked += 1
            self._changed.notify()

    def close(self) -> None:
        """Finish what was asked for."""
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while not self._is_closing or (self.is_busy and not self.problem):
            with self._changed:
                self._changed.wait_for(lambda: self.is_busy or self._is_closing)
                pause = RETRY_SECONDS if self.problem else QUIET_SECONDS
                while not self._is_closing and self._changed.wait(pause):
                    pass
                asked = self._asked
            try:
                if self.is_busy:
                    self._index.refit()
                self._done, self.problem = asked, None
            except RetrieverError as error:
                self.problem = str(error)
