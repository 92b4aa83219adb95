"""The manual's examples run, and it leaves nothing out."""

import doctest
import inspect
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module

import pytest
import typer

import retriever
from retriever.classify.methods import NAMES
from retriever.cli.main import application
from retriever.descriptors.registry import listing
from retriever.store.database import Store
from support import ROOT, SAMPLES

PAGES = [
    *ROOT.glob("*.md"),
    *(
        page
        for part in ("docs", "index", "plugins", "samples", "benchmarks")
        for page in (ROOT / part).glob("*.md")
    ),
]


def text(name):
    return (ROOT / name).read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", text(name), re.S)


def commands(group=None, prefix=""):
    group = group or typer.main.get_command(application())
    yield prefix.strip(), group
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, f"{prefix} {name}")


def flags(command):
    return {
        flag
        for option in command.params
        for flag in (*option.opts, *option.secondary_opts)
        if flag.startswith("--")
    }


def test_the_readmes_commands_run(cli):
    shutil.copytree(SAMPLES, "samples")
    lines = [line for block in blocks("README.md", "sh") for line in block.splitlines()]
    ours = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("retriever ")]
    said = [cli(*arguments).stdout for arguments in ours]
    assert len(ours) >= 4 and "raw/broken" in said[1].splitlines()[0]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run_as_scripts(page, tmp_path, samples):
    shutil.copytree(SAMPLES, "samples")
    (tmp_path / "example.py").write_text(blocks(page, "python")[0])
    done = subprocess.run([sys.executable, "example.py"], capture_output=True, text=True)
    assert done.stdout.startswith("raw/whole"), done.stderr


def test_every_command_and_flag_is_documented():
    shared, *parts = text("docs/commands.md").split("\n## ")
    sections = {part.partition("\n")[0]: part for part in parts} | {"": ""}
    for name, command in commands():
        section = sections[name.partition(" ")[0]] + shared
        assert f"retriever {name}" in section
        assert {
            flag for flag in flags(command) if not re.search(rf"{flag}\b(?!-)", section)
        } == set()


def test_every_flag_in_the_docs_examples_exists():
    known = dict(commands())
    for page in PAGES:
        for name, rest in re.findall(
            r"(?:^|`)retriever (plugins \w+|[a-z]+)([^`\n#]*)", "\n".join(blocks(page, "sh")), re.M
        ):
            assert set(re.findall(r"--[a-z-]+", rest)) <= flags(known[name]), page


def test_every_descriptor_classifier_table_and_python_name_is_documented(index):
    with Store(index.path).reading() as db:
        names = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        tables = [name for (name,) in names if not name.startswith(("_", "sqlite_"))]
    for page, names in {
        "docs/descriptors.md": [one.name for one in listing() if one.package == "retriever-cbir"],
        "docs/methods.md": NAMES,
        "index/README.md": tables,
        "docs/python.md": [
            *retriever.__all__,
            *(name for name in vars(retriever.Index) if name[0] != "_"),
        ],
    }.items():
        assert [name for name in names if not re.search(rf"`{name}\b", text(page))] == []
    helps = {option.name: option.help for option in dict(commands())["index"].params}
    assert all(name in helps["classifier"] for name in NAMES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_docstrings_examples_run():
    shutil.copytree(SAMPLES, "samples")
    names = [one.name for one in pkgutil.walk_packages(retriever.__path__, "retriever.")]
    outcomes = [doctest.testmod(import_module(name)) for name in names if "__main__" not in name]
    assert not any(one.failed for one in outcomes) and sum(one.attempted for one in outcomes) > 10


@pytest.mark.parametrize("method", ["add", "query", "stream", "grade", "label"])
def test_every_option_is_named_and_typed(method):
    options = list(inspect.signature(getattr(retriever.Index, method)).parameters.values())[1:]
    assert "each_object" in [one.name for one in options]
    assert all(one.kind != one.VAR_KEYWORD and one.annotation != one.empty for one in options)
