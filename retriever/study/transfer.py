"""Move one file, on a drive or between two, so that at every moment it is whole somewhere."""

import errno
import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from retriever.imaging.scan import stamp

# Always the same, so that the next try clears away the part that a kill left.
DRAFT = ".retriever-moving.tmp"


def digest(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_copy(one: Path, other: Path) -> bool:
    """Whether these are two real files with the same bytes, so that either would do."""
    return (
        all(path.is_file() and not path.is_symlink() for path in (one, other))
        and not one.samefile(other)
        and digest(one) == digest(other)
    )


def move(source: Path, target: Path) -> None:
    """Raises `OSError` and leaves `source`, also if something else is at `target`."""
    if is_copy(source, target):  # A move between drives was cut off before its last step.
        source.unlink()
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        _rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _copy(source, target)
        try:
            source.unlink()
        except OSError:
            if source.exists():
                target.unlink()
            raise


def _rename(source: Path, target: Path) -> None:
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, f"another file is now at {target}")
    source.rename(target)


def _copy(source: Path, target: Path) -> None:
    """With its times. It takes its name only once it is on the disk, and has been read back."""
    before, draft = stamp(source.stat()), target.with_name(DRAFT)
    draft.unlink(missing_ok=True)
    try:
        with source.open("rb") as original, draft.open("xb") as copy:
            shutil.copyfileobj(original, copy)
            copy.flush()
            os.fsync(copy.fileno())
        with suppress(OSError):  # A memory card takes the times, and then refuses the mode.
            shutil.copystat(source, draft)
        if not is_copy(source, draft) or stamp(source.stat()) != before:
            raise OSError(errno.EIO, "its copy came out different")
        _rename(draft, target)
    finally:
        draft.unlink(missing_ok=True)
    _flush_names(target.parent)


def _flush_names(folder: Path) -> None:
    """Or a power cut could undo the new name on one drive, and keep the removal on the other."""
    with suppress(OSError):  # Windows opens no folders.
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
