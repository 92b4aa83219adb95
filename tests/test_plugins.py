"""Writing, checking, loading and packaging a descriptor."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from retriever import Index, PluginError, UsageError, check_descriptor
from retriever.descriptors.registry import load
from retriever.descriptors.specs import CLASSIC, parse
from support import QUERY, ROOT, contents, nut, vectors_of, write_plugin

MEAN = "return picture.rgb.mean(axis=(0, 1))"


def test_specs_are_parsed():
    found = parse(r"classic,glcm:levels=16,near=2,onnx:model=C:\m.onnx:mean=0.1,0.2,0.3,./a.py:x=1")
    assert [choice.name for choice in found] == [*CLASSIC, "onnx", "a"]
    assert found[2].parameters == (("levels", "16"), ("near", "2"))
    assert found[5].parameters == (("model", r"C:\m.onnx"), ("mean", "0.1,0.2,0.3"))
    assert found[6].loose


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("nope", "There are: color"),
        ("glcm:size=1", "it has: levels"),
        ("glcm:levels=x", "type int"),
        ("glcm:levels=1", "2 to 128"),
        ("onnx", "model=VALUE"),
        ("gone.py", "No descriptor file"),
    ],
)
def test_a_bad_spec_says_what_would_do(spec, message):
    with pytest.raises(UsageError, match=message):
        load(parse(spec)[0])


def test_the_guides_first_example_works(cli, photos):
    source = re.search(
        r"```python\n(.*?)```", (ROOT / "plugins/README.md").read_text("utf-8"), re.S
    )[1]
    assert len([line for line in source.splitlines() if line.strip()]) <= 10
    Path("browning.py").write_text(source)
    cli("index", photos, "--descriptors", "./browning.py")
    assert cli.records("query", QUERY, "--plugin", "browning.py")[0]["label"] == "raw"


@pytest.mark.parametrize(
    ("body", "check"),
    [
        ("return [np.nan]", "finite"),
        ("return None", "finite"),
        ("return np.ones((2, 2))", "finite"),
        ("return np.ones(picture.rgb.shape[0])", "fixed length"),
        ("return np.random.rand(2)", "repeatable"),
        ("picture.unit = 3\nreturn [1]", "input unchanged"),
        ("picture.rgb[:] = 0\nreturn [1]", "input unchanged"),
        ("return picture.rgb[3, 3]", "tiny pictures"),
        ("return [1 / float(picture.gray.std() + (picture.gray.size == 1))]", "flat pictures"),
        ("return [len(picture.contour)]", "objectless pictures"),
    ],
)
def test_each_check_catches_its_fault(body, check):
    assert check_descriptor(str(write_plugin("mine", body))).faults[check]


@pytest.mark.parametrize(
    ("vector", "fault"),
    [
        ("[np.cos(len(words)), np.sin(len(words))]", None),
        ("[1, 0]", "different words"),
        ("[1, len(words)]", "norm"),
        ("[np.cos(len(words)), np.sin(len(words)), 0]", "lengths [2, 3]"),
        ("np.random.rand(2)", "same words"),
        ("[np.cos(ord(words[0])), np.sin(ord(words[0]))]", "IndexError"),
        ("None", "no row"),
    ],
)
def test_a_descriptor_that_reads_words_is_checked_on_them(vector, fault):
    reader = write_plugin("mine", "return [0, 1]", f"describe_words = lambda self, words: {vector}")
    report = check_descriptor(str(reader))
    assert fault in report.faults["words"] if fault else report.passed


def test_a_column_that_seldom_varies_does_not_swamp_the_sensitivity():
    body = "return [*picture.lab[picture.mask].mean(axis=0), picture.photo[0, 0, 0] < 200]"
    report = check_descriptor(str(write_plugin("mine", body, "standardize = True")))
    assert 0.5 < report.sensitivity["light"] < 5


@pytest.mark.usefixtures("without_pool")
def test_a_loose_file_is_loaded_only_when_named(cli, photos):
    plugin = write_plugin("mine", MEAN)
    plugin.write_text(plugin.read_text() + "open('ran', 'w').close()\nprint('chatter')\n")
    with Index() as index:
        index.add(photos, descriptors="color,./mine.py")
    os.remove("ran")
    for command in (["query", QUERY], ["index"]):
        assert "--plugin mine.py" in cli(*command, status=1).stderr
    cli("info")
    assert not os.path.exists("ran")
    assert cli.records("query", QUERY, env={"RETRIEVER_PLUGINS": str(plugin)})[0]["label"] == "raw"


@pytest.mark.usefixtures("without_pool")
def test_only_a_new_or_changed_descriptor_is_computed(photos):
    body = "open('calls-{}', 'a').write('x')\n" + MEAN
    first, second = (write_plugin(name, body.format(name)) for name in ("first", "second"))

    def calls():
        return [len(Path(f"calls-{name}").read_text()) for name in ("first", "second")]

    with Index() as index:
        index.add(photos, descriptors=[first])
        index.add(descriptors=[first, second])
        assert calls() == [6, 6]
    write_plugin("second", body.format("second"), "version = 2")
    with Index(plugins=[first, second]) as index:
        with pytest.raises(PluginError, match="version 2, not 1"):
            index.query(QUERY)
        index.add()
        assert calls() == [6, 12]


def test_the_pool_gives_the_vectors_of_this_process(photos):
    plugin = write_plugin(
        "mine", "return [*picture.lab.mean(axis=(0, 1)), int(os.environ['ORT_DISABLE_TELEMETRY'])]"
    )
    with Index() as index:
        index.add(photos, descriptors=["classic", plugin], workers=2)
        (result,) = index.query(photos / "raw/1.jpg")
        stored = contents(index)[str(photos / "raw/1.jpg"), 0][1]
    assert [vector.astype("f4").tobytes() for vector in vectors_of(result)] == stored
    assert vectors_of(result)[-1][-1] == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("1 / 0", "'mine' raised ZeroDivisionError"),
        ("return [1]", "'mine' returned length 1"),
        ("return [np.nan] * 3", "'mine' returned NaN"),
        ("os._exit(9)", "crashed"),
        ("os.abort()", "crashed"),
    ],
)
def test_a_fault_on_one_image_costs_that_image(fault, cause, photos, request):
    if cause != "crashed":
        request.getfixturevalue("without_pool")
    Image.new("RGB", (50, 20)).save(photos / "raw/0-odd.png")
    plugin = write_plugin("mine", f"if picture.rgb.shape[0] == 20: {fault}\n{MEAN}")
    with Index() as index:
        run = index.add(photos, descriptors=[plugin])
        assert run.images == 6
        assert [(Path(one.path).name, cause in one.cause) for one in run.skipped] == [
            ("0-odd.png", True)
        ]
        assert all(
            index.query(path)[0].matches[0].path == str(path) for path in photos.glob("*/*.jpg")
        )


@pytest.mark.parametrize("body", ["raise ValueError('no good')", "return ("])
@pytest.mark.usefixtures("without_pool")
def test_a_broken_plugin_leaves_the_index_as_it_was(body, cli, index):
    before = contents(index)
    write_plugin("mine", body)
    said = cli("index", "--descriptors", "color,./mine.py", status=1).stderr
    assert "'mine'" in said and len(said.splitlines()) == 1
    assert index.add().described == index.pending == 0
    assert contents(index) == before


def test_a_broken_package_fails_only_what_needs_it(cli, photos, tmp_path):
    info = tmp_path / "site/bad-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: bad\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[retriever.descriptors]\nbad = absent:Bad\n")
    env = {"PYTHONPATH": str(info.parent)}
    problems = {one["name"]: one["problem"] for one in cli.records("plugins", "list", env=env)}
    assert "absent" in problems["bad"] and problems["color"] is None
    cli("index", photos, "--descriptors", "color", env=env)
    assert "'bad' is broken" in cli("index", "--descriptors", "bad", env=env, status=1).stderr


def test_a_scaffolded_descriptor_can_be_packaged_and_installed(cli, photos, tmp_path):
    cli("plugins", "new", "dark-spots")
    assert "left as it is" in cli("plugins", "new", "dark-spots", status=1).stderr
    assert cli.records("plugins", "check", "dark-spots.py")[0]["passed"]
    cli("plugins", "new", "dark-spots", "--package")
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    subprocess.run([*pip, "--target", "site", "./retriever-dark-spots"], check=True)
    env = {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "retriever-dark-spots"],
        env=os.environ | env,
        check=True,
    )
    cli("index", photos, "--descriptors", "dark-spots:threshold=30", env=env)
    assert cli.records("query", nut(), env=env)[0]["matches"][0]["similarity"] == 1
