"""A second run does only what changed, and loses nothing."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from retriever import Index, RetrieverError, UsageError
from support import QUERY, contents, copy_samples, encoded, labels_by_name, scene, write_plugin

pytestmark = pytest.mark.usefixtures("without_pool")


def test_unchanged_files_are_not_read(index, photos):
    file = photos / "raw/1.jpg"
    status, before = file.stat(), index.path.read_bytes()
    file.write_bytes(bytes(status.st_size))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    run = index.add()
    assert (run.described, run.skipped) == (0, [])
    assert index.path.read_bytes() == before


def test_new_changed_deleted_and_moved_files(index, photos):
    shutil.copy(QUERY, photos / "raw/new.jpg")
    scene().save(photos / "raw/1.jpg")
    (photos / "raw/2.jpg").unlink()
    (photos / "raw/3.jpg").rename(photos / "roasted/moved.jpg")
    run = index.add()
    assert (run.described, run.dropped, run.images) == (2, 1, 6)
    assert labels_by_name(index, photos)["roasted/moved.jpg"] == "roasted"


@pytest.mark.parametrize("place", ["elsewhere", "elsewhere/deeper"])
def test_a_moved_root_is_not_doubled_and_keeps_its_labels(index, photos, place, tmp_path):
    index.add(photos / "raw", label="named")
    index.label(photos / "roasted/1.jpg", "person")
    os.renames(photos, place)
    run = index.add("elsewhere")
    assert (run.described, run.images, index.info().roots) == (0, 6, [str(tmp_path / "elsewhere")])
    assert {"named": 3, "person": 1}.items() <= index.info().labels.items()


@pytest.mark.parametrize("is_emptied", [False, True])
def test_an_unplugged_root_prunes_nothing(index, photos, is_emptied, tmp_path):
    before = contents(index)
    photos.rename("away")
    if is_emptied:
        photos.mkdir()
        (photos / "drive.ico").touch()
    with pytest.raises(RetrieverError, match="missing or empty"):
        index.add(photos)
    assert "missing or empty" in index.add(copy_samples(tmp_path / "more", blanched=1)).notes[0]
    with pytest.raises(RetrieverError, match="need every image"):
        index.add(descriptors="lrf")
    assert index.add().described == index.pending == 0
    assert before.items() < contents(index).items()


def test_a_partial_copy_of_an_unplugged_root_leaves_the_rest(index, photos):
    shutil.copytree(photos / "raw", "laptop/raw")
    photos.rename("away")
    assert index.add("laptop").images == 6


def test_choices_that_fit_no_image_are_given_up(index):
    before = contents(index)
    with pytest.raises(RetrieverError, match="no coin found"):
        index.add(coin_mm=23)
    assert index.refit().images == index.add().images == 6 and contents(index) == before


def test_a_file_that_missed_a_change_of_descriptors_catches_up(index, photos):
    picky = write_plugin(
        "picky",
        "assert os.path.exists('ok') or picture.gray[picture.mask].mean() > 90\nreturn [1]",
    )
    assert index.add(descriptors=[picky]).images == 3
    Path("ok").touch()
    assert index.add().images == 6


def test_a_persons_label_outlives_an_edit_of_metadata_until_it_is_forgotten(index, photos):
    file = photos / "raw/1.jpg"
    index.label(file, "mine")
    file.write_bytes(file.read_bytes() + b"five stars")
    index.add()
    assert index.info().labels["mine"] == 1
    index.forget(file)
    assert index.info().labels == {"raw": 3, "roasted": 3}


def test_removed_images_stay_out_when_touched_or_moved(index, photos):
    index.remove(photos / "raw")
    (photos / "raw/1.jpg").touch()
    (photos / "raw/2.jpg").rename(photos / "2.jpg")
    assert index.add().images == index.add(shutil.move(photos, "renamed")).images == 3
    with pytest.raises(UsageError):
        index.remove("")


def test_a_folder_that_cannot_be_listed_prunes_nothing(index, photos, monkeypatch):
    real = os.scandir

    def refusing(path):
        if str(path).endswith("raw"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", refusing)
    run = index.add()
    assert run.images == 6 and "Permission denied" in run.notes[0]


def test_remove_touches_only_the_index(index, photos):
    assert index.remove(photos / "raw/1.jpg", photos / "roasted").images == 2
    assert "4 removed files" in index.add().notes[0]
    assert index.add(photos / "raw/1.jpg").images == 3
    with pytest.raises(RetrieverError, match="not in the index"):
        index.remove(photos / "raw/2.jpg", QUERY)
    assert index.info().images == 3
    assert index.remove(photos).images == 0
    with pytest.raises(RetrieverError, match="has no images"):
        index.query(QUERY)
    assert len(list(photos.glob("*/*"))) == index.add(photos).images == 6


@pytest.mark.parametrize("seed", range(4))
def test_any_history_ends_like_a_fresh_index(seed, tmp_path):
    rng = np.random.default_rng(seed)
    root = tmp_path / "root"

    def somewhere():
        path = root / rng.choice(["a", "b", "b/c", "."]) / f"{rng.integers(4)}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(path):
        path.write_bytes(encoded(scene(rng.integers(8), 32, 24), "PNG"))

    write(somewhere())
    with Index("grown.db") as grown, Index("fresh.db") as fresh:
        grown.add(root, descriptors="color,shape")
        for _ in range(40):
            files = sorted(root.rglob("*.png"))
            file = files[rng.integers(len(files))]
            match rng.choice(["add", "add", "edit", "move", "copy", "delete", "index"]):
                case "add":
                    write(somewhere())
                case "edit":
                    write(file)
                case "move":
                    file.replace(somewhere())
                case "copy":
                    somewhere().write_bytes(file.read_bytes())
                case "delete" if len(files) > 1:
                    file.unlink()
                case "index":
                    grown.add()
        grown.add()
        fresh.add(root, descriptors="color,shape")
        assert contents(grown) == contents(fresh)
        assert grown.query(root) == fresh.query(root)
