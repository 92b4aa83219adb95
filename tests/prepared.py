"""A working folder that is built once, for tests that each need the same slow start."""

import shutil

import pytest


@pytest.fixture
def start_from(tmp_path_factory, monkeypatch):
    """Changes to a folder that is as `build(*arguments)` left it, and that the test may change."""

    def enter(build, *arguments):
        # Always at the same place, since an index holds the full paths of its photos.
        name = "-".join([build.__module__, build.__name__, *arguments])
        home, saved = (tmp_path_factory.getbasetemp() / f"{name}{end}" for end in ("", "-saved"))
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        monkeypatch.chdir(home)
        if saved.exists():
            shutil.copytree(saved, home, dirs_exist_ok=True)
        else:
            build(*arguments)
            shutil.copytree(home, saved)
        return home

    return enter
