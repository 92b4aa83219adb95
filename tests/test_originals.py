"""`query --original`: copies are traced to their source, and nothing else is claimed."""

import os
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from retriever import ImageError, Index

pytestmark = pytest.mark.usefixtures("without_pool")

SIZE = 480, 360


def scene(seed, size=SIZE, finest=2):
    """Coloured noise with detail at every scale down to `finest` pixels, as a photo has."""
    rng, rgb, step = np.random.default_rng(seed), 0, 128
    while step >= finest:
        coarse = rng.normal(size=(size[1] // step + 2, size[0] // step + 2, 4)).astype("f4")
        layer = cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
        rgb, step = rgb + step**0.3 * (layer[..., 3:] + 0.4 * layer[..., :3]), step // 2
    return Image.fromarray((128 + 42 * rgb / rgb.std()).clip(0, 255).astype(np.uint8))


def screenshot(image):
    page = Image.new("RGB", (image.width + 40, 1000), "white")
    draw = ImageDraw.Draw(page)
    for y in range(10, 1000, 30):
        draw.text((20, y), f"Line {y} of a page that says little", "black", font_size=20)
    draw.rectangle((0, 290, page.width, 310 + image.height), "white")
    page.paste(image, (20, 300))
    return page


def captioned(image):
    image, style = image.copy(), {"font_size": 64, "stroke_width": 3, "stroke_fill": "black"}
    ImageDraw.Draw(image).text((20, 270), "NOT AGAIN", "white", **style)
    return image


ON_TABLE = np.array([[520, 300], [1090, 350], [1130, 800], [480, 760]], "f4")


def photographed(image):
    table = np.asarray(scene(99, (1600, 1200), finest=64)) // 3
    own = np.array([[0, 0], [image.width, 0], image.size, [0, image.height]], "f4")
    move = cv2.getPerspectiveTransform(own, ON_TABLE)
    cv2.warpPerspective(np.asarray(image), move, (1600, 1200), table, 1, cv2.BORDER_TRANSPARENT)
    light = np.linspace(0.5, 1.2, 1600)[:, None]
    return Image.fromarray((cv2.GaussianBlur(table, (0, 0), 2) * light).clip(0, 255).astype("u1"))


def shot(left, top, zoom=1.0, exposure=1.0):
    """A part of one wide scene, through a lens that bends it and darkens its corners."""
    x, y = np.meshgrid(*(np.arange(n, dtype="f4") - n / 2 for n in SIZE))
    out = (x * x + y * y) / 300**2
    across, down = (way * (1 - 0.02 * out) / zoom + at for way, at in ((x, left), (y, top)))
    rgb = cv2.remap(np.asarray(scene(50, (900, 700))), across, down, cv2.INTER_CUBIC)
    return Image.fromarray((rgb * exposure * (1 - 0.2 * out[..., None])).clip(0, 255).astype("u1"))


def indexed(folder, **images):
    (folder / "library").mkdir(exist_ok=True)
    for name, image in images.items():
        image.save(folder / f"library/{name}.jpg", quality=92)
    index = Index(folder / "index.db")
    index.add(folder / "library", preset="classic", labels="none", workers=1)
    return index


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    images = {f"scene{seed}": scene(seed) for seed in range(5)}
    images |= {"sky": scene(5, finest=128), "shot": shot(450, 350), "large": scene(6, (1600, 1200))}
    images |= {"page": screenshot(scene(7)), "meme": captioned(scene(8))}
    images["part"] = scene(9).crop((100, 60, 400, 300))
    with indexed(tmp_path_factory.mktemp("originals"), **images) as index:
        yield index


def originals(index, image, **options):
    image.save("copy.jpg", quality=75)
    (result,) = index.query("copy.jpg", original=True, **options)
    return result.matches


def names(matches):
    return [os.path.basename(match.path).removesuffix(".jpg") for match in matches]


def assert_near(outline, corners, pixels=2):
    assert len(outline) == len(corners)
    assert np.abs(np.subtract(outline, corners)).max() <= pixels


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (Image.Image.copy, ()),
        (ImageOps.mirror, ("mirrored",)),
        (ImageOps.flip, ("mirrored top to bottom",)),
        (lambda image: image.rotate(90, expand=True), ("turned left",)),
        (lambda image: image.rotate(20, Image.BICUBIC, expand=True), ("tilted by 20°",)),
        (lambda image: image.convert("L"), ("greyed",)),
        (lambda image: ImageEnhance.Brightness(image).enhance(0.7), ("darker",)),
        (lambda image: image.resize((72, 54)), ("shrunk to 15%",)),
        (
            lambda image: ImageOps.mirror(image.crop((200, 0, 440, 180))),
            ("cropped to 25%", "mirrored"),
        ),
        (captioned, ("captioned or marked",)),
        (screenshot, ("framed or in a screenshot",)),
        (
            lambda image: screenshot(image.crop((0, 0, 360, 240))),
            ("cropped to 50%", "framed or in a screenshot"),
        ),
        (photographed, ("photographed",)),
    ],
)
def test_a_copy_is_traced_and_its_edits_are_named(library, edit, words):
    matches = originals(library, edit(scene(1)))
    assert names(matches) == ["scene1"]
    assert matches[0].overlap.differences == words


def test_a_crop_is_placed_in_the_pixels_of_a_large_original(library):
    copy = scene(6, (1600, 1200)).crop((400, 200, 1200, 800)).resize((400, 300))
    (match,) = originals(library, copy)
    assert match.overlap.original_size == (1600, 1200)
    assert_near(match.overlap.in_original, [(400, 200), (1200, 200), (1200, 800), (400, 800)])
    assert_near(match.overlap.in_copy, [(0, 0), (400, 0), (400, 300), (0, 300)])


def test_a_print_is_placed_on_its_table_also_when_only_a_part_is_asked_about(library):
    for crop in (None, (400, 200, 900, 700)):
        (match,) = originals(library, photographed(scene(2)), crop=crop)
        assert_near(match.overlap.in_copy, ON_TABLE, 5)


def test_an_indexed_crop_is_placed_in_the_whole(library):
    (match,) = originals(library, scene(9))
    assert match.overlap.differences == ("shows more",)
    assert_near(match.overlap.in_copy, [(100, 60), (400, 60), (400, 300), (100, 300)])


def test_a_crop_without_corners_is_found(library):
    assert names(originals(library, scene(5, finest=128).crop((90, 50, 420, 310)))) == ["sky"]


@pytest.mark.parametrize(
    "stranger",
    [
        lambda: scene(20),
        lambda: screenshot(scene(20)),
        lambda: captioned(scene(20)),
        lambda: shot(490, 360),
        lambda: shot(460, 345, zoom=1.5, exposure=1.1),
        lambda: shot(450, 350, zoom=0.7, exposure=0.9),
        lambda: photographed(shot(500, 380)),
        lambda: Image.new("RGB", SIZE, "white"),
        lambda: scene(1).resize((1, 1)),
        lambda: scene(1).resize((3000, 2)),
    ],
    ids=["other", "page", "caption", "shifted", "closer", "wider", "print", "blank", "dot", "line"],
)
def test_what_only_looks_like_an_indexed_picture_has_no_original(library, stranger):
    assert originals(library, stranger()) == []


def test_the_fullest_then_the_largest_source_comes_first(tmp_path):
    whole = scene(1, (720, 540))
    small, cut = whole.resize(SIZE), whole.crop((0, 0, 600, 480))
    with indexed(tmp_path, a=screenshot(small), b=cut, c=small, d=whole) as index:
        copy = whole.crop((20, 20, 580, 460))
        assert names(originals(index, copy)) == ["d", "c", "b", "a"]
        assert names(originals(index, copy, top=1)) == ["d"]
        assert names(index.query("library/a.jpg", original=True)[0].matches)[:2] == ["d", "c"]


def test_a_file_that_is_gone_or_changed_is_not_claimed(tmp_path, caplog):
    large = scene(1, (1600, 1200))
    with indexed(tmp_path, changed=large, gone=scene(2), touched=scene(3)) as index:
        assert names(originals(index, large)) == ["changed"]
        shutil.move("library/gone.jpg", "library/changed.jpg")
        os.utime("library/touched.jpg", (0, 0))
        assert originals(index, large) == originals(index, scene(2)) == []
        assert "gone or have changed" in caplog.text
        assert names(originals(index, scene(3))) == ["touched"]


def test_only_the_references_that_pass_a_filter_are_named(tmp_path):
    (tmp_path / "library/kept").mkdir(parents=True)
    with indexed(tmp_path, a=scene(1), **{"kept/b": scene(1), "kept/c": scene(2)}) as index:
        assert names(originals(index, scene(1))) == ["a", "b"]
        assert names(originals(index, scene(1), in_folder="library/kept")) == ["b"]


def test_an_unreadable_copy_is_an_error(library, tmp_path):
    (tmp_path / "broken.jpg").write_text("no picture")
    with pytest.raises(ImageError, match=r"broken\.jpg"):
        library.query("broken.jpg", original=True)


def test_another_filling_of_a_form_is_no_copy():
    def form(name, total):
        page = Image.new("RGB", (900, 1200), "white")
        draw = ImageDraw.Draw(page)
        for line in range(14):
            draw.text(
                (60, 60 + 60 * line), f"Item {line * 37} of this invoice", "black", font_size=36
            )
        draw.text((60, 1000), f"{name} {total}", "black", font_size=30)
        return page

    os.mkdir("forms")
    form("Alice", "512").save("forms/alice.png")
    with Index() as index:
        index.add("forms", preset="classic")
        same, other = index.query([form("Alice", "512"), form("Robert", "908")], original=True)
    assert same.matches and not other.matches
