"""Run batches on worker processes, so that a crash costs one file."""

import contextlib
import gc
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, Protocol

import cv2

from retriever.extraction.describe import Batch, Task, add_vectors, begin_batch, describe_batch
from retriever.extraction.features import Failure, Outcome
from retriever.extraction.recipe import Recipe

BATCH_FILES, BATCH_BYTES = 32, 6_000_000
BATCHES_A_WORKER = 3
# Starting the pool costs about half a second.
WORTH_A_POOL_SECONDS = 1.5
WORKER_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "VECLIB_MAXIMUM_THREADS": "1",
    # Otherwise glibc hands each image's memory back to the system, and faults it in again.
    **dict.fromkeys(("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"), str(2**25)),
    # A GPU is the coordinator's, so that it holds each network once.
    "RETRIEVER_GPU": "0",
    "PYTHONFAULTHANDLER": "",
    # Otherwise a `random.py` in the working folder would be imported in place of Python's.
    "PYTHONSAFEPATH": "1",
}
_changing_environment = threading.Lock()

Awaited = Callable[[], list[Outcome]]
"""Waits for a batch, and returns its outcomes."""


class Workers(Protocol):
    """Somewhere to run `describe_batch`. `crash` is what waiting raises if its worker died."""

    count: int
    crash: type[Exception]

    def submit(self, recipe: Recipe, tasks: Sequence[Task]) -> Awaited: ...

    def recover(self) -> None: ...

    def close(self) -> None: ...


class Pool:
    """Fresh local processes. Unlike multiprocessing's, loky's never run the caller's script."""

    def __init__(self, count: int | None, tasks: int) -> None:
        from loky import BrokenProcessPool

        self.count = pool_size(count, tasks)
        self.crash: type[Exception] = BrokenProcessPool
        self._executor: Any = None

    def start(self) -> None:
        """Without waiting. Otherwise the first batch starts them."""
        self._submitted(int)

    def _submitted(self, function: Callable[..., object], *arguments: object) -> Any:
        from loky import ProcessPoolExecutor

        with _safe_path():
            if self._executor is None:
                self._executor = ProcessPoolExecutor(
                    self.count, initializer=_start, initargs=(os.getpid(),), env=WORKER_ENVIRONMENT
                )
            with _holding_ctrl_c():
                return self._executor.submit(function, *arguments)

    def submit(self, recipe: Recipe, tasks: Sequence[Task]) -> Awaited:
        if not (here := _on_gpu(recipe)):
            result: Awaited = self._submitted(describe_batch, recipe, tasks).result
            return result
        begun = self._submitted(begin_batch, recipe, tasks, here)

        def finished() -> list[Outcome]:
            batch: Batch = begun.result()
            for definition in here:
                add_vectors(recipe, tasks, batch, definition)
            return batch.outcomes

        return finished

    def recover(self) -> None:
        self.close()

    def close(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None


def pool_size(count: int | None, tasks: int) -> int:
    from loky import cpu_count

    return min(count or int(cpu_count()), -(-tasks // 4))


def _on_gpu(recipe: Recipe) -> list[str]:
    return [key for key in recipe.specs if recipe.descriptor(key).is_on_gpu]


@contextlib.contextmanager
def _safe_path() -> Iterator[None]:
    """The pool's resource trackers get this process's environment, and not the workers'.

    It is put back, since the caller's own scripts may need to import from beside themselves.
    """
    with _changing_environment:
        before = os.environ.get("PYTHONSAFEPATH")
        os.environ["PYTHONSAFEPATH"] = "1"
        try:
            yield
        finally:
            if before is None:
                del os.environ["PYTHONSAFEPATH"]
            else:
                os.environ["PYTHONSAFEPATH"] = before


@contextlib.contextmanager
def _holding_ctrl_c() -> Iterator[None]:
    """New workers inherit this, and so print no traceback if it comes during their imports."""
    if sys.platform == "win32":
        yield
    else:
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # Starting it lets the signal through again.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start(coordinator: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the coordinator's to handle.
    os.dup2(2, 1)  # What a plugin prints must not get among the results.
    cv2.setNumThreads(1)
    gc.freeze()  # What was imported is no garbage.
    threading.Thread(target=_end_with, args=(coordinator,), daemon=True).start()


def _end_with(coordinator: int) -> None:
    import psutil

    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(coordinator)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def batches(tasks: Sequence[Task], most: int = BATCH_FILES) -> Iterator[list[Task]]:
    batch: list[Task] = []
    size = 0
    for task in tasks:
        batch.append(task)
        size += task.size
        if len(batch) >= most or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def on_workers(
    recipe: Recipe, tasks: Sequence[Task], workers: Workers
) -> Generator[Outcome, None, None]:
    """Each task's outcome, in order. The workers are closed when this ends or is closed."""
    with contextlib.closing(workers):
        yield from outcomes_from(recipe, tasks, workers)


def outcomes_from(recipe: Recipe, tasks: Sequence[Task], workers: Workers) -> Iterator[Outcome]:
    """As `on_workers`, but they stay ready for more."""
    waiting = deque(batches(tasks, min(BATCH_FILES, len(tasks) // (4 * workers.count) + 1)))
    flying: deque[Awaited] = deque()
    while waiting:
        try:
            while len(flying) < min(len(waiting), BATCHES_A_WORKER * workers.count):
                flying.append(workers.submit(recipe, waiting[len(flying)]))
            outcomes = flying.popleft()()
        except workers.crash:
            # Any batch in flight may be to blame, so the first runs again, a file at a time.
            flying.clear()
            workers.recover()
            yield from (_alone(recipe, task, workers) for task in waiting.popleft())
        else:
            waiting.popleft()
            yield from outcomes


def _alone(recipe: Recipe, task: Task, workers: Workers) -> Outcome:
    try:
        return workers.submit(recipe, [task])()[0]
    except workers.crash:
        workers.recover()
        return Failure("a decoder or descriptor crashed on it", by_descriptor=True)


def describe_all(recipe: Recipe, tasks: Sequence[Task]) -> Generator[Outcome, None, None]:
    """Each task's outcome, in order. Starts in this process, and moves to a pool if that pays."""
    done, spent = 0, 0.0
    for batch in batches(tasks, 8):
        start = time.perf_counter()
        outcomes = describe_batch(recipe, batch)
        done, spent = done + len(batch), spent + time.perf_counter() - start
        yield from outcomes
        rest = len(tasks) - done
        if spent > 0.2 and rest > 4 and spent / done * rest > WORTH_A_POOL_SECONDS:
            yield from on_workers(recipe, tasks[done:], Pool(None, rest))
            return
