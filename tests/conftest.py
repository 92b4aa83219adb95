import os
import shutil
from functools import partial

import pytest

from retriever import Index, WeightsError
from retriever.descriptors.registry import load
from retriever.descriptors.specs import parse
from retriever.extraction.describe import describe_batch
from retriever.extraction.workers import Pool
from support import SAMPLES, Cli, copy_samples


@pytest.fixture(scope="session", autouse=True)
def own_state(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in its own folder, whatever the developer's environment names."""
    monkeypatch.chdir(tmp_path)
    for name in ("RETRIEVER_DB", "RETRIEVER_PLUGINS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def cli():
    return Cli()


@pytest.fixture(scope="session")
def _samples_db(tmp_path_factory):
    path = tmp_path_factory.mktemp("samples") / "index.db"
    with Index(path) as index:
        index.add(SAMPLES / "reference", preset="classic", mm_per_pixel=0.16)
    return path


@pytest.fixture
def samples(_samples_db, tmp_path):
    """An index of the samples, at the default place, that the test may change."""
    (tmp_path / "index").mkdir()
    shutil.copy(_samples_db, tmp_path / "index/retriever.db")
    with Index() as index:
        yield index


@pytest.fixture
def photos(tmp_path):
    """A folder with three whole nuts in each of `raw` and `roasted`."""
    return copy_samples(tmp_path / "photos", raw=3, roasted=3)


@pytest.fixture
def index(photos):
    with Index() as index:
        index.add(photos, preset="classic")
        yield index


@pytest.fixture
def needs():
    """Skip for want of something that CI must have."""

    def lacking(why):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)

    return lacking


@pytest.fixture
def network(needs):
    def loaded(name):
        try:
            return load(parse(name)[0]).descriptor
        except WeightsError as error:
            needs(str(error))

    return loaded


@pytest.fixture
def without_pool(monkeypatch):
    """Starting workers takes longer than a small index, so their function runs in this process."""
    monkeypatch.setattr(Pool, "start", lambda _: None)
    monkeypatch.setattr(Pool, "submit", lambda _, *batch: partial(describe_batch, *batch))
