"""What several test modules share."""

import io
import json
import os
import shutil
import subprocess
import sysconfig
import textwrap
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
SAMPLES = ROOT / "samples"
QUERY = SAMPLES / "queries/raw-whole.jpg"
FOREIGN = SAMPLES / "queries/foreign.jpg"
TRAY = SAMPLES / "tray.jpg"
JOINED = ("fused", "ranked")
SCRIPTS = Path(sysconfig.get_path("scripts"))


class Cli:
    """Runs the installed command, and checks its exit status and that it shows no traceback."""

    program = SCRIPTS / "retriever"

    def __call__(self, *arguments, status=0, env=None, **options):
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            env=os.environ | (env or {}),
            timeout=300,
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    def records(self, *arguments, **options):
        return [
            json.loads(line) for line in self(*arguments, "--json", **options).stdout.splitlines()
        ]

    def start(self, *arguments, **options):
        command = [self.program, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, **pipes, **options)


def nut(kind="raw", number=1, state="whole"):
    return SAMPLES / f"reference/{kind}/{state}/{number:02}.jpg"


def copy_samples(folder, **counts):
    for kind, count in counts.items():
        (folder / kind).mkdir(parents=True)
        for number in range(1, count + 1):
            shutil.copy(nut(kind, number), folder / kind / f"{number}.jpg")
    return folder


def scene(seed=0, width=96, height=64):
    """A smooth, colourful picture with no symmetry and no plain ground."""
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def encoded(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def write_plugin(name, body, attributes=""):
    """A loose descriptor in the working directory, whose `describe` has this body."""
    source = (
        "import os, time\nfrom dataclasses import dataclass\nimport numpy as np\n"
        "from retriever import Descriptor\n\n@dataclass(frozen=True)\nclass Mine(Descriptor):\n"
        f"    {attributes}\n    def describe(self, picture):\n"
        + textwrap.indent(textwrap.dedent(body), " " * 8)
    )
    path = Path(f"{name}.py").absolute()
    path.write_text(source + "\n")
    return path


def contents(index):
    """Each member's label and vectors, by path and object number."""
    found = index.export()
    matrices = [matrix for name, matrix in found.vectors.items() if name not in JOINED]
    return {
        (path, number): (label, [matrix[row].tobytes() for matrix in matrices])
        for row, (path, number, label) in enumerate(
            zip(found.paths, found.objects, found.labels, strict=True)
        )
    }


def labels_by_name(index, root):
    return {
        Path(path).relative_to(root).as_posix(): label
        for (path, _), (label, _) in contents(index).items()
    }


def vectors_of(result):
    return list(result.origin.photo.pictures[result.origin.row].vectors.values())
