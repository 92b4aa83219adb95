"""Find the image files under a folder."""

import os
import re
from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import translate
from importlib.util import find_spec
from pathlib import Path

RAW = frozenset(
    {
        *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mrw"),
        *(".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"),
    }
)
GET_RAW = "install the extra 'raw': pip install '.[raw]'"
SUPPORTED = frozenset(
    {
        *(".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".pjpeg", ".pjp", ".mpo", ".png", ".apng"),
        *(".tif", ".tiff", ".webp", ".avif", ".avifs", ".bmp", ".dib", ".gif"),
        *(".heic", ".heif", ".heics", ".heifs", ".hif"),
        # Without rawpy, each run would read a whole library of them only to skip it.
        *(RAW if find_spec("rawpy") else ()),
    }
)
UNSUPPORTED = frozenset(
    {
        *(RAW - SUPPORTED),
        *(".raw", ".dcm", ".eps", ".exr", ".fits", ".hdr", ".ico", ".j2k", ".jp2", ".jxl", ".jxr"),
        *(".pbm", ".pcx", ".pgm", ".pnm", ".ppm", ".psb", ".psd", ".svg", ".tga", ".xcf"),
    }
)
CLUTTER = frozenset(
    {
        *("@eadir", "@recycle", "@recently-snapshot", "#recycle", "#snapshot", "__macosx"),
        *("$recycle.bin", "recycler", "recycled", "system volume information", "lost+found"),
    }
)
OUTPUT_MARK = ".retriever-output"
OWN_PICTURE = ("Software", "retriever")


@dataclass
class Scan:
    """What a folder holds, by relative path with `/` between the parts.

    Attributes:
        files: size and time of change, for supported and unsupported picture types alike.
        unseen: folders and links that could not be looked into, with the cause.
    """

    files: dict[str, tuple[int, int]] = field(default_factory=dict)
    unseen: dict[str, str] = field(default_factory=dict)
    excluded: int = 0

    @property
    def has_images(self) -> bool:
        return any(suffix(path) in SUPPORTED for path in self.files)


def suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()


def raw_pairs(paths: Collection[str]) -> dict[str, str]:
    """For each RAW file that has a JPEG or the like of its name, and for that, the name."""
    if not (raw := [path for path in paths if suffix(path) in RAW]):
        return {}
    stems = {path: os.path.splitext(path)[0] for path in paths if suffix(path) in SUPPORTED}
    developed = {stem for path, stem in stems.items() if suffix(path) not in RAW}
    both = developed.intersection(map(stems.get, raw))
    return {path: stem for path, stem in stems.items() if stem in both}


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it. Both are absolute."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def mark_as_output(folder: Path) -> None:
    """Have scans pass over this folder, until the user renames it or names it directly."""
    (folder / OUTPUT_MARK).write_bytes(os.fsencode(folder.resolve().name))


def is_passed_over(folder: Path) -> bool:
    """Whether a scan from above leaves this folder out."""
    return _is_clutter(folder.name) or (
        (folder / OUTPUT_MARK).is_file() and _is_output(str(folder))
    )


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in CLUTTER


def scan(root: str, exclude: Sequence[str] = (), enough: int | None = None) -> Scan:
    """Walk `root`, or only until it has shown an image and `enough` files.

    Links are followed last, so a folder reached twice keeps its own name.
    """
    found = Scan()
    real_root = os.path.realpath(root)
    excluded = _matcher(exclude, real_root)
    visited: set[str] = set()
    waiting = deque([("", real_root)])
    while waiting and not (enough and len(found.files) >= enough and found.has_images):
        prefix, folder = waiting.popleft()
        if folder in visited or (prefix and is_within(real_root, folder)):
            continue
        visited.add(folder)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            if (
                prefix
                and any(entry.name == OUTPUT_MARK for entry in entries)
                and _is_output(folder)
            ):
                continue
        except OSError as error:
            found.unseen[prefix.rstrip("/")] = str(error.strerror)
            continue
        for entry in entries:
            name, relative = entry.name, prefix + entry.name
            if name.startswith("._"):
                continue
            if excluded and (excluded(name) or excluded(relative)):
                found.excluded += 1
            elif not _is_folder(entry):
                _add_file(found, entry, relative)
            elif _is_clutter(name):
                continue
            elif (target := _target(entry)) == entry.path:
                waiting.appendleft((relative + "/", entry.path))
            elif not is_within(target, real_root):
                waiting.append((relative + "/", target))
    return found


def stamp(status: os.stat_result) -> tuple[int, int]:
    """Size and time of change. A time outside 1678 to 2262 wraps round, so as to fit 64 bits."""
    return status.st_size, (status.st_mtime_ns + 2**63) % 2**64 - 2**63


def _target(entry: os.DirEntry[str]) -> str:
    """Where a link or a junction leads. Resolving a path looks at every folder above it."""
    return os.path.realpath(entry.path) if os.name == "nt" or entry.is_symlink() else entry.path


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link that points at itself.
        return False


def _add_file(found: Scan, entry: os.DirEntry[str], relative: str) -> None:
    if (ending := suffix(entry.name)) in SUPPORTED or ending in UNSUPPORTED:
        try:
            status = entry.stat()
            found.files[relative] = stamp(status)
        except OSError:  # Reading it will give the cause.
            found.files[relative] = (0, 0)
    elif entry.is_symlink() and not os.path.exists(entry.path):
        found.unseen[relative] = "a link to nothing"


def _is_output(folder: str) -> bool:
    return Path(folder, OUTPUT_MARK).read_bytes() == os.fsencode(os.path.basename(folder))


def _matcher(globs: Sequence[str], root: str) -> Callable[[str], object] | None:
    """Matches a name or a relative path, as a glob or to the letter (`photos [old]`)."""
    plain = [glob.replace("\\", "/").removeprefix("./").rstrip("/") for glob in globs]
    # A pattern may also start with the root's path, or with any end of it.
    parts = Path(root).as_posix().split("/")
    starts = ["**/", *("/".join(parts[n:]) + "/" for n in range(len(parts)))]
    plain += [
        glob.removeprefix(start) for glob in plain for start in starts if glob.startswith(start)
    ]
    patterns = [form for glob in plain for form in (translate(glob), re.escape(glob) + r"\Z")]
    return re.compile("|".join(patterns), re.IGNORECASE).match if patterns else None


def is_own_picture(data: bytes) -> bool:
    """Whether this is a PNG that retriever drew, such as a map."""
    return data.find("\0".join(OWN_PICTURE).encode(), 0, 200) > 0
