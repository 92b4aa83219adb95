"""The files that belong with a picture by name: `a.xmp`, `a.jpg.json`, a live photo's `a.mov`."""

import filecmp
import os
from collections import defaultdict
from contextlib import suppress
from functools import cache

from retriever.imaging.scan import RAW, SUPPORTED, UNSUPPORTED, suffix


class Sidecars:
    """Lists each folder once. Letter case does not matter."""

    def __init__(self) -> None:
        self._folder = cache(_Folder)

    def of(self, path: str) -> list[str]:
        folder, name = os.path.split(path)
        return [os.path.join(folder, one) for one in self._folder(folder).sidecars[name]]

    def only_of(self, path: str) -> list[str]:
        """Those that no other picture has, of the pictures that are still there."""
        folder, name = os.path.split(path)
        listed = self._folder(folder)
        return [
            os.path.join(folder, one)
            for one in listed.sidecars[name]
            if not any(
                other != name and os.path.lexists(os.path.join(folder, other))
                for other in listed.pictures[one]
            )
        ]

    def is_beside_raw(self, path: str) -> bool:
        folder, name = os.path.split(path)
        return suffix(name) not in RAW and _stem(name) in self._folder(folder).raw_stems

    def unmatched(self, path: str, other: str) -> str | None:
        """The name of a sidecar of `path` whose content no sidecar of `other` has."""
        for one in self.of(path):
            if not any(_are_equal(one, theirs) for theirs in self.of(other)):
                return os.path.basename(one)
        return None


class _Folder:
    """Each picture's `sidecars` and each sidecar's `pictures`, by name."""

    def __init__(self, folder: str) -> None:
        names = []
        with suppress(OSError):  # Then its pictures cannot be read either.
            names = sorted(entry.name for entry in os.scandir(folder) if not entry.is_dir())
        self.raw_stems = {_stem(name) for name in names if suffix(name) in RAW}
        self.sidecars: dict[str, list[str]] = defaultdict(list)
        self.pictures: dict[str, list[str]] = {}
        by_start = defaultdict(list)
        for name in filter(_is_picture, names):
            by_start[_stem(name)].append(name)
            by_start[name.casefold()].append(name)
        for name in (name for name in names if "." in name[1:] and not _is_picture(name)):
            # Some put two endings after the picture's, as in `a.jpg.supplemental-metadata.json`.
            stem, shorter = _stem(name), _stem(_stem(name))
            starts = [stem, shorter] if _is_picture(shorter) else [stem]
            self.pictures[name] = sorted({one for start in starts for one in by_start[start]})
            for picture in self.pictures[name]:
                self.sidecars[picture].append(name)


def _is_picture(name: str) -> bool:
    return (ending := suffix(name)) in SUPPORTED or ending in UNSUPPORTED


def _stem(name: str) -> str:
    return os.path.splitext(name)[0].casefold()


def _are_equal(one: str, other: str) -> bool:
    filecmp.clear_cache()  # It would trust an earlier answer while size and time are the same.
    try:
        is_own = not os.path.islink(other)  # A link might be left pointing at nothing.
        return one == other or (is_own and filecmp.cmp(one, other, shallow=False))
    except OSError:
        return False
