"""For tests that are not about worker processes, whose start takes longer than a small index."""

from functools import partial

import pytest

from retriever.extraction.describe import describe_batch
from retriever.extraction.workers import Pool


@pytest.fixture
def without_pool(monkeypatch):
    """Each batch is described in this process, by the function that a worker would call."""
    monkeypatch.setattr(Pool, "submit", lambda _, *batch: partial(describe_batch, *batch))
    monkeypatch.setattr(Pool, "start", lambda _: None)
