"""No label that a person gave is lost, or lands on another object."""

import os
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from retriever import Index, RetrieverError, UsageError
from retriever.spelling import Spelling
from retriever.store.identity import by_place
from retriever.store.records import Correction
from support import FOREIGN, QUERY, TRAY, copy_samples, encoded, labels_by_name, nut

pytestmark = pytest.mark.usefixtures("without_pool")


def given(index, image, **options):
    return [one.label if one.confidence == 1 else None for one in index.query(image, **options)]


@pytest.mark.parametrize("take_back", ["forget", "remove"])
@pytest.mark.parametrize("is_gone", [False, True])
def test_a_reused_name_stands_for_its_last_photo(index, take_back, is_gone):
    for number in (4, 5, 6):
        index.label(shutil.copy(nut(number=number), "IMG_0001.jpg"), f"mine {number}")
    if is_gone:
        os.remove("IMG_0001.jpg")
    getattr(index, take_back)("IMG_0001.jpg")
    assert index.info().labels == {"raw": 3, "roasted": 3, "mine 4": 1, "mine 5": 1}
    if not is_gone:
        with pytest.raises(RetrieverError, match="2 other labelled photos"):
            getattr(index, take_back)("IMG_0001.jpg")


def test_a_kept_copy_follows_a_corrected_scale(index):
    index.add(mm_per_pixel=0.1)
    index.label(QUERY, "mine")
    index.label(nut(number=9), "other rig", mm_per_pixel=0.3)
    index.add(mm_per_pixel=0.16)
    for image, scale in ((QUERY, None), (nut(number=9), 0.3)):
        (result,) = index.query(image, mm_per_pixel=scale)
        assert (result.matches[0].path, result.matches[0].similarity) == (str(image), 1)


def test_a_kept_copy_gets_and_follows_a_coins_scale():
    os.mkdir("trays")
    Image.open(TRAY).rotate(180).save("trays/turned.jpg")
    with Index() as index:
        index.add("trays", descriptors="shape", each_object=True)
        index.label(shutil.copy(TRAY, "lot.jpg"), "mine", object=3)
        assert index.add(coin_mm=23).skipped == []
        os.remove("lot.jpg")
        index.add(coin_mm=25)
        best = index.query(TRAY)[2].matches[0]
        assert best.label == "mine" and best.similarity > 0.999


def test_a_label_goes_to_its_box_however_the_objects_are_numbered():
    label = Correction(b"", 1, (100, 100, 70, 70), "mine", "", of_photo=False)
    slanted_neighbour, redrawn = (1, (108, 92, 70, 70)), (2, (101, 100, 68, 71))
    assert by_place([label], [slanted_neighbour, redrawn]) == [[], [label]]
    assert by_place([label], [slanted_neighbour]) == by_place([label], [(0, None)]) == [[]]


def test_an_overwritten_file_stays_a_reference_and_a_deleted_one_leaves(index, photos):
    index.label(photos / "raw/1.jpg", "mine")
    index.label(photos / "raw/2.jpg", "deleted")
    shutil.copy(FOREIGN, photos / "raw/1.jpg")
    (photos / "raw/2.jpg").unlink()
    index.add()
    assert index.info().labels == {"mine": 1, "raw": 2, "roasted": 3}
    best = index.query(nut())[0].matches[0]
    assert (
        best.similarity == 1
        and index.thumbnail(best).mean() != index.thumbnail(index.query(FOREIGN)[0]).mean()
    )


def test_a_cells_labels_get_copies_too(index, photos):
    drawn = index.map()
    cell = next(cell for cell in drawn.cells if cell.count)
    index.label_cell(drawn, cell.number, "mine")
    shutil.copy(FOREIGN, cell.images[0].path)
    index.add()
    assert index.info().labels["mine"] == cell.count


def test_a_dragged_file_takes_its_new_folders_label(index, photos):
    index.label(photos / "raw/1.jpg", "mine")
    index.label(photos / "raw/2.jpg", "mine")
    (photos / "raw/1.jpg").rename(photos / "roasted/dragged.jpg")
    (photos / "raw/2.jpg").rename(photos / "raw/renamed.jpg")
    (note,) = index.add().notes
    assert "dragged.jpg (mine, now roasted)" in note
    found = labels_by_name(index, photos)
    assert (found["roasted/dragged.jpg"], found["raw/renamed.jpg"]) == ("roasted", "mine")


def test_a_label_that_overrules_a_new_files_folder_is_named_once(index, photos):
    index.label(QUERY, "mine")
    shutil.copy(QUERY, photos / "roasted")
    assert "raw-whole.jpg" in index.add().notes[0] and index.add().notes == []


@pytest.mark.parametrize("name", ["toasted", "Roasted", "nuts/dark"])
def test_labels_follow_a_renamed_class_folder(index, photos, name):
    index.label(QUERY, "roasted")
    index.label(photos / "roasted/1.jpg", "raw")
    os.renames(photos / "roasted", photos / name)
    index.add()
    assert index.info().labels == {"raw": 4, name: 3}


def test_labels_follow_a_merged_folder_but_not_a_split_one(index, photos, tmp_path):
    index.add(copy_samples(tmp_path / "more", blanched=3))
    index.label(QUERY, "roasted")
    index.label(FOREIGN, "blanched")
    for number in (1, 2, 3):
        (photos / f"roasted/{number}.jpg").rename(photos / f"raw/was-{number}.jpg")
        os.renames(f"more/blanched/{number}.jpg", f"more/half {number % 2}/{number}.jpg")
    index.add()
    assert index.info().labels == {"raw": 7, "blanched": 1, "half 0": 1, "half 1": 2}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Damaged", "damaged"),
        (" RAW / whole", "raw/whole"),
        ("grade\xa0 one", "Grade one"),
        ("2", "002"),
        ("1,5", "1.50"),
        ("A", "A"),
        ("20", "20"),
    ],
)
def test_spelling(typed, meant):
    assert Spelling(["damaged", "raw/whole", "Grade one", "002", "1.50", "a"])(typed) == meant


def test_one_spelling_at_every_door(index, photos, tmp_path):
    more = copy_samples(tmp_path / "more", blanched=3)
    (more / "blanched").rename(more / "RAW")
    assert "'RAW' as 'raw'" in index.add(more).notes[0]
    assert index.label(QUERY, "Roasted ").new_classes == []
    index.add(photos / "roasted", label="002")
    Path("list.csv").write_text("file,label\nraw/1.jpg,2\nraw/2.jpg,Raw\n")
    index.add(photos, labels="list.csv")
    assert index.info().labels == {"002": 5, "raw": 5}
    assert {one.label for one in index.query(QUERY, in_label="Raw")[0].matches} == {"raw"}
    assert not any("no class" in note for note in index.evaluate(more).notes)


def test_rename_merges_lasts_and_can_part_folders_again(cli, index, photos):
    index.label(QUERY, "raw/split")
    cli("label", "--rename", "RAW", "fresh")
    shutil.copy(nut(number=7), photos / "raw")
    index.add()
    assert index.info().labels == {"fresh": 4, "fresh/split": 1, "roasted": 3}
    assert index.label(FOREIGN, "raw").new_classes == []
    index.rename("roasted", "Fresh")
    assert index.info().labels == {"fresh": 8, "fresh/split": 1}
    index.rename("roasted", "roasted")
    assert index.info().labels == {"fresh": 5, "fresh/split": 1, "roasted": 3}
    with pytest.raises(UsageError, match="no class 'nope'"):
        index.rename("nope", "fresh")


def test_files_dragged_out_of_a_folder_that_goes_on_rename_nothing(index, photos):
    index.label(QUERY, "roasted")
    for number in (1, 2):
        (photos / f"roasted/{number}.jpg").rename(photos / f"raw/was-{number}.jpg")
    shutil.copy(nut("roasted", 9), photos / "roasted/3.jpg")
    index.add()
    assert index.info().labels == {"raw": 5, "roasted": 2}


def test_an_overwritten_file_in_a_renamed_folder_keeps_its_copy(index, photos):
    index.label(photos / "raw/1.jpg", "mine")
    shutil.copy(FOREIGN, photos / "raw/1.jpg")
    index.add((photos / "raw").rename(photos / "fresh").parent)
    assert index.info().labels == {"mine": 1, "fresh": 3, "roasted": 3}


def test_labels_follow_another_label_mode_but_not_one_label_for_all(index, photos):
    os.renames(photos / "raw", photos / "nuts/raw")
    index.add()
    index.label(QUERY, "nuts/raw")
    index.add(photos, labels="parent")
    assert index.info().labels == {"raw": 4, "roasted": 3}
    index.add(photos, label="nut")
    assert index.info().labels == {"nut": 6, "raw": 1}


def test_a_rename_holds_for_later_folders_and_for_undo(index, photos):
    index.label(QUERY, "raw")
    changed = index.label(QUERY, "roasted")
    index.rename("raw", "fresh")
    index.undo(changed)
    index.add(Path(shutil.move(photos / "raw", "away")).parent / "photos")
    os.renames("away", photos / "Raw/split")
    index.add()
    assert index.info().labels == {"fresh": 1, "fresh/split": 3, "roasted": 3}


def test_a_labels_sheet_moves_with_its_project(tmp_path):
    copy_samples(tmp_path / "old/photos", raw=3)
    Path("old/list.csv").write_text("file,label\n1.jpg,first\n")
    with Index() as index:
        index.add("old/photos", labels="old/list.csv", descriptors="color")
        os.rename("old", "new")
        Path("new/list.csv").write_text("file,label\n1.jpg,first\n2.jpg,second\n")
        index.add("new/photos")
        assert index.info().labels == {"first": 1, "second": 1, "raw": 1}


def seeds(rng):
    """A photo of one or three seeds, each of its own colour."""
    image = Image.new("RGB", (300, 120), (235, 235, 232))
    count = rng.choice([1, 3])
    for x in (150, 55, 245)[:count]:
        x, y = x + rng.integers(-8, 8), 60 + rng.integers(-8, 8)
        colour = (int(rng.integers(130, 200)), *rng.integers(20, 90, 2).tolist())
        ImageDraw.Draw(image).ellipse((x - 32, y - 18, x + 32, y + 18), colour)
    return encoded(image, "PNG"), count


@pytest.mark.parametrize("seed", range(4))
def test_any_history_keeps_each_label_on_its_object(seed):
    rng = np.random.default_rng(seed)
    objects, labels, folder = {}, {}, "root/a"

    def write(path):
        data, objects[data] = seeds(rng)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(data)

    for path in ("root/a/0.png", "root/a/1.png", "root/b/0.png", "root/b/1.png", "lot/0.png"):
        write(path)
    steps = ["label"] * 4 + ["overwrite", "overwrite", "forget", "rename", "move", "framing"]
    with Index() as index:
        index.add("root", descriptors="color", workers=1)
        for step, turn in zip(rng.choice(steps, 24), range(24), strict=True):
            file = rng.choice(sorted(Path().glob("*/**/*.png")))
            data = file.read_bytes()
            number = int(rng.integers(objects[data])) + 1
            if step == "label":
                is_whole = objects[data] == 1 and rng.random() < 0.5
                how = {"each_object": False} if is_whole else {"object": number}
                labels[data, number] = f"person {turn}"
                index.label(file, f"Person {turn}".lower(), **how)
            elif step == "overwrite":
                write(file)
                index.add(workers=1)
            elif step == "forget" and labels.pop((data, number), None):
                index.forget(file, object=number)
            elif step == "rename" and labels:
                old, new = rng.choice(sorted(labels.values()), 2)
                index.rename(old, new)
                labels = {key: new if name == old else name for key, name in labels.items()}
            elif step == "move":
                folder = shutil.move(folder, f"root/a{turn}")
                index.add()
            elif step == "framing":
                scale = rng.choice([0, 0.1, 0.2])
                index.add(each_object=not index.framing.each_object, mm_per_pixel=scale, workers=1)
            references = {k: n for k, n in index.info().labels.items() if k.startswith("person")}
            assert references == Counter(labels.values()), step
        for data, count in objects.items():
            own = [labels.get((data, number + 1)) for number in range(count)]
            assert given(index, data, each_object=True) == own
            assert given(index, data, each_object=False) == (own if count == 1 else [None])
