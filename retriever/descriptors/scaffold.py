"""Write a new descriptor as a loose file, or as a package."""

import re
from pathlib import Path

from retriever.descriptors.registry import GROUP, find_class, installed
from retriever.descriptors.specs import PRESETS, DescriptorSpec
from retriever.errors import RetrieverError, UsageError

SOURCE = '''"""The {name} descriptor for retriever."""

from dataclasses import dataclass

import numpy as np

from retriever import Descriptor, Picture


@dataclass
class {kind}(Descriptor):
    """How dark the object is, and how much of it is darker than a threshold."""

    threshold: float = 40.0  # A parameter: set it as {name}.py:threshold=30

    version = 1  # Raise it when the numbers change.
    standardize = True  # The columns have different units.
    features = ("lightness", "lightness spread", "dark share")

    def describe(self, picture: Picture) -> np.ndarray:
        lightness = picture.lab[picture.mask, 0]
        return np.array([lightness.mean(), lightness.std(), np.mean(lightness < self.threshold)])
'''

PROJECT = """[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "{project}"
version = "0.1.0"
description = "The {name} descriptor for retriever"
requires-python = ">=3.11"
dependencies = ["retriever-cbir"]

[project.entry-points."{group}"]
{name} = "{module}:{kind}"

[tool.hatch.build.targets.wheel]
include = ["{module}.py"]
"""

TEST = """from retriever import check_descriptor


def test_it_passes_the_conformance_checks():
    report = check_descriptor("{name}")
    assert report.passed, report.faults
"""


def write_file(name: str, parent: Path) -> Path:
    file = parent / f"{name}.py"
    _write({file: SOURCE.format(name=name, kind=_class_name(name))})
    return file


def write_package(name: str, parent: Path) -> Path:
    """A loose file of that name in `parent` becomes the package's module."""
    kind, loose = _class_name(name), parent / f"{name}.py"
    source = SOURCE.format(name=name, kind=kind).replace(f"{name}.py:", f"{name}:")
    if loose.is_file():
        kind = find_class(DescriptorSpec(name, loose=True, file=str(loose)))[0].__name__
        source = loose.read_text(encoding="utf-8")
    module = f"retriever_{name.replace('-', '_').lower()}"
    folder = parent / module.replace("_", "-")
    names = {"name": name, "kind": kind, "module": module, "project": folder.name, "group": GROUP}
    _write(
        {
            folder / "pyproject.toml": PROJECT.format(**names),
            folder / f"{module}.py": source,
            folder / f"test_{module}.py": TEST.format(**names),
        }
    )
    return folder


def _class_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise UsageError(
            f"'{name}' cannot be a name: use letters, digits, - and _, a letter first."
        )
    if name in installed() or name in PRESETS or name.lower() in ("plugins", "cbir"):
        raise UsageError(f"The name '{name}' is taken. Choose another.")
    kind = "".join(part.capitalize() for part in re.split("[-_]", name))
    return f"My{kind}" if kind in ("Descriptor", "Picture", "None", "True", "False") else kind


def _write(files: dict[Path, str]) -> None:
    if taken := next((file for file in files if file.exists()), None):
        raise RetrieverError(f"{taken} is there already, and was left as it is.")
    try:
        for file, text in files.items():
            file.parent.mkdir(exist_ok=True)
            file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise RetrieverError(f"Cannot write {error.filename}: {error.strerror}.") from error
