"""Turn what a person says of a photo, or of an object in it, into an edit of the labels."""

import contextlib
import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from retriever.arrays import Box
from retriever.errors import ImageError, RetrieverError, UsageError
from retriever.imaging.cutout import Cutout
from retriever.imaging.decode import read_file
from retriever.imaging.framing import Framing, frame
from retriever.results import NO_GOODS_FLAWS
from retriever.spelling import Spelling
from retriever.store import corrections, files, lots
from retriever.store.database import Database, Store
from retriever.store.identity import Place, by_place, find_box
from retriever.store.records import Correction, Edit
from retriever.text import as_label, counted

# A person's word on such a thing counts for its lot, but it would be a misleading reference.
NO_REFERENCES = ("clump", "cut", "tray", *NO_GOODS_FLAWS)


@dataclass(frozen=True)
class PhotoToLabel:
    """A file as `framing` cuts it, for an index that has `index_framing`."""

    path: str
    data: bytes
    framing: Framing
    index_framing: Framing

    @cached_property
    def hash(self) -> bytes:
        return hashlib.sha256(self.data).digest()

    @cached_property
    def cutouts(self) -> list[Cutout]:
        return frame(self.data, self.framing, sharp=True).cutouts

    @cached_property
    def places(self) -> list[Place]:
        return [(one.number, one.box if one.number else None) for one in self.cutouts]

    def chosen(self, number: int | None, box: Box | None = None) -> list[Cutout]:
        """The object with this box, or else this number, or else all that can be references."""
        if box:
            if (row := find_box(box, self.places)) is None:
                raise ImageError("no longer has an object at that place")
            return [self.cutouts[row]]
        found = [one for one in self.cutouts if (one.number == number if number else not one.flaw)]
        if not found:
            raise ImageError(f"has no object {number}" if number else "no object found")
        return found

    def labelled(self, store: Store, chosen: Sequence[Cutout], label: str) -> Edit:
        """Give these cutouts the label, in place of any that they had."""
        numbers = {one.number for one in chosen}
        is_all = all(one.number in numbers for one in self.cutouts if one.flaw in (None, "clump"))
        added = [self.correction(one, label, is_all and not one.flaw) for one in chosen]
        with store.reading() as db:
            earlier = by_place(corrections.of_photo(db, self.hash), self.places)
            added = corrections.as_bulk(db, added) if len(added) > 1 else added
        pairs = zip(self.cutouts, earlier, strict=True)
        return Edit([old for one, own in pairs if one.number in numbers for old in own], added)

    def correction(self, cutout: Cutout, label: str, of_photo: bool) -> Correction:
        index, scale = self.index_framing, cutout.mm_per_pixel
        if index.has_scale and scale is None:
            raise ImageError("has no scale, and this index measures in millimetres")
        coin_mm = self.framing.coin_mm
        return Correction(
            self.hash,
            cutout.number,
            cutout.box if cutout.number else None,
            label,
            os.path.abspath(self.path),
            of_photo,
            own_scale=coin_mm != index.coin_mm if coin_mm else scale != index.mm_per_pixel,
            coin_mm=coin_mm,
            kept=None if cutout.flaw in NO_GOODS_FLAWS else cutout.to_png(),
        )


def spelled(label: str, spelling: Spelling) -> str:
    if not as_label(label).strip("/ "):
        raise UsageError("The label is empty.")
    return spelling.learn(label)


def labels_meant(db: Database, path: str) -> list[Correction]:
    """The labels of the photo at `path`; once it is gone, of the last one that had its name."""
    with contextlib.suppress(ImageError):
        return corrections.of_photo(db, hashlib.sha256(read_file(path)).digest())
    named = corrections.given_at(db, path)
    return corrections.of_photo(db, named[-1].hash) if named else []


def namesakes_hint(db: Database, path: str) -> str:
    count = len({one.hash for one in corrections.given_at(db, path)})
    if not count or not os.path.exists(path):
        return ""
    return (
        f" The name was that of {counted(count, 'other labelled photo')} before. To take back the "
        "last one's label, move this file away first."
    )


def forgotten(db: Database, path: str, number: int | None, framing: Framing) -> Edit:
    found = labels_meant(db, path)
    hint = "" if found else namesakes_hint(db, path)
    if number and found:
        try:
            photo = PhotoToLabel(path, read_file(path), framing.overridden(True, 0), framing)
            row = photo.places.index((number, photo.chosen(number)[0].box))
            found = by_place(found, photo.places)[row]
        except ImageError:
            found = [one for one in found if one.number == number]
    if not found:
        which = f"object {number} of {path}" if number else path
        raise RetrieverError(f"Nobody has labelled {which}, so there is nothing to forget.{hint}")
    return Edit(removed=found)


def keep_copies(store: Store, framing: Framing, everything: bool) -> None:
    """Cut the copies that labels lack, or all of them anew, while their photos are still there."""
    photo = None
    for one, path, own in _to_cut(store, framing, everything):
        with contextlib.suppress(ImageError):
            if not photo or (photo.hash, photo.framing) != (one.hash, own):
                photo = PhotoToLabel(path, read_file(path), own, framing)
            if photo.hash == one.hash:
                copy = photo.correction(photo.chosen(one.number, one.box)[0], one.label, False)
                if copy.kept:
                    with store.writing() as db:
                        corrections.set_copy(db, one, copy)


def _to_cut(
    store: Store, framing: Framing, everything: bool
) -> list[tuple[Correction, str, Framing]]:
    """Each label with where its photo lies and how to frame it; those of one photo together."""
    found = []
    with store.reading() as db:
        for one in corrections.needing_copies(db, bool(framing.coin_mm), everything):
            paths = [*files.paths_of(db, one.hash), one.path]
            found.append((one, paths[0], replace(framing, each_object=bool(one.number))))
        for one in corrections.checks_without_copies(db):
            if (graded := lots.graded_as(db, one)) and graded[0].flaw not in NO_REFERENCES:
                found.append((one, graded[0].path, replace(graded[1], white=framing.white)))
    return sorted(found, key=lambda job: job[0].hash)
