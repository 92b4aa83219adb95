"""Where the images of one run are described."""

from dataclasses import dataclass

from retriever.extraction.describe import Task
from retriever.extraction.recipe import Recipe
from retriever.extraction.workers import Pool, Workers


@dataclass
class Placement:
    """On so many local workers, or else at a Dask scheduler's address.

    A pool that was started for a first look at the images goes on to describe them.
    """

    count: int | None = None
    scheduler: str | None = None
    _pool: Pool | None = None

    def pool(self, tasks: int) -> Pool:
        self._pool = self._pool or Pool(self.count, tasks)
        return self._pool

    def workers(self, recipe: Recipe, tasks: list[Task]) -> Workers:
        """For the caller to close."""
        if self.scheduler is None:
            pool, self._pool = self.pool(len(tasks)), None
            return pool
        from retriever.extraction.cluster import Cluster

        return Cluster(self.scheduler, recipe, tasks)

    def close(self) -> None:
        if self._pool:
            self._pool.close()
