"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the stage's name, the count done, and the total (0 if there is none)."""


def quietly(stage: str, done: int, total: int) -> None:
    """Report nothing."""
