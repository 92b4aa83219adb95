"""Where the images of one run are described."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from retriever.extraction.describe import Task
from retriever.extraction.features import Outcome
from retriever.extraction.recipe import Recipe
from retriever.extraction.workers import Pool, describe_all, on_workers, outcomes_from, pool_size
from retriever.imaging.scan import scan
from retriever.indexing.choosing import MOST_FOR_STRONGER

Outcomes = Generator[Outcome, None, None]
# So many files keep 128 workers busy, and take a few milliseconds to list.
GLANCED_AT = 512


@dataclass
class Placement:
    """On so many local workers, or else at a Dask scheduler's address.

    One pool serves all passes over the images, until `close`.
    """

    count: int | None = None
    scheduler: str | None = None
    _pool: Pool | None = None

    def warm_up(self, folders: Sequence[str], exclude: Sequence[str]) -> None:
        """Let the workers start while the folders are scanned."""
        if self.scheduler:
            return
        if files := sum(len(scan(folder, exclude, GLANCED_AT).files) for folder in folders):
            self.pool(files).start()

    def pool(self, tasks: int) -> Pool:
        if not self._pool or self._pool.count < pool_size(self.count, tasks):
            self.close()
            self._pool = Pool(self.count, tasks)
        return self._pool

    def outcomes(self, recipe: Recipe, tasks: list[Task]) -> Outcomes:
        if self.scheduler:
            from retriever.extraction.cluster import Cluster

            yield from on_workers(recipe, tasks, Cluster(self.scheduler, recipe, tasks))
            return
        yield from outcomes_from(recipe, tasks, self.pool(len(tasks)))
        if len(tasks) > MOST_FOR_STRONGER:  # No pass follows, and fitting needs the memory.
            self.close()

    def local_outcomes(self, recipe: Recipe, tasks: list[Task]) -> Outcomes:
        """Unless workers were asked for or are running, they start only if that pays."""
        if tasks and (self.count or self._pool):
            yield from outcomes_from(recipe, tasks, self.pool(len(tasks)))
        else:
            yield from describe_all(recipe, tasks)

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool = None
