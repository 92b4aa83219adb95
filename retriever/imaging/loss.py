"""What would be lost with one version of a picture if only another were kept."""

from functools import cached_property

from retriever.imaging.lineage import Remake
from retriever.imaging.version import Version

# Copies enlarged or saved again as JPEG had a surplus under 1, and as WebP under 3. Originals of
# six sets had 6 or more over their half-size, quality-60 copies.
NO_SURPLUS, CLEAR_SURPLUS = 1.0, 3.0


class Pair:
    """A version that might be kept, and one that might go."""

    def __init__(self, kept: Version, other: Version) -> None:
        self._kept, self._other = kept, other

    def loss(self) -> str | None:
        """Why the other must stay, or None if it is shown to hold nothing more."""
        kept, other = self._kept, self._other
        if kept.is_raw or other.is_raw:
            return "is a RAW file" if other.is_raw else "was developed from a RAW file"
        if max(kept.frames, other.frames) > 1:
            return "frames or pages may differ"
        if other.is_deep:
            return "has more than 8 bits a channel"
        if not other.is_whole:
            return "may hold more than its picture"
        if other.image.mode != kept.image.mode:
            return "differs in transparency"
        if lost := sorted({word for word, _ in other.facts - kept.facts}):
            return f"has its own {', '.join(lost)}"
        if self._have_same_pixels:
            return None if other.profile in (None, kept.profile) else "has its own colour profile"
        return self._loss_of_pixels()

    def _loss_of_pixels(self) -> str | None:
        kept, other = self._kept, self._other
        is_same_size = kept.image.size == other.image.size
        is_bulkier = is_same_size and kept.is_lossy and len(other.data) > len(kept.data)
        if self._is_other_larger or is_bulkier:
            return "is larger, but may only be enlarged or converted"
        if is_same_size and not other.is_lossy:
            return "differs in some pixels"
        if other.profile not in (None, kept.profile) and not self._is_close_in_srgb:
            return "has its own colour profile"
        if not self._shrunk.is_exact:
            if not (self._shrunk.is_close or self._is_close_in_srgb):
                return "differs by more than compression explains"
            # A changed character in small print can be fainter than compression's noise.
            if other.is_lossy and kept.has_print:
                return "may differ in small print"
            if self._has_fewer_colours or self._enlarged.surplus < CLEAR_SURPLUS:
                return "may be the original"
        return "may be the original" if self._is_kept_a_descendant else None

    def is_other_better(self, wins_ties: bool) -> bool:
        """Whether to keep the other instead. A tie is the same pixels, and as many tags."""
        kept, other = self._kept, self._other
        if kept.is_raw or other.is_raw:
            return not kept.is_raw
        if max(kept.frames, other.frames) > 1:
            return other.frames > kept.frames
        if kept.is_deep != other.is_deep and kept.image.size == other.image.size:
            return other.is_deep
        if self._have_same_pixels:
            return (_standing(other), wins_ties) > (_standing(kept), False)
        if self._is_other_larger:
            return False
        if self._is_kept_a_descendant:
            return True
        return not self._shrunk.is_exact and (
            self._has_fewer_colours or self._enlarged.surplus < NO_SURPLUS
        )

    @cached_property
    def _have_same_pixels(self) -> bool:
        return self._kept.image == self._other.image

    @property
    def _is_other_larger(self) -> bool:
        kept, other = self._kept.image, self._other.image
        return other.width > kept.width or other.height > kept.height

    @property
    def _has_fewer_colours(self) -> bool:
        kept, other = self._kept, self._other
        return kept.is_grey > other.is_grey or kept.has_palette > other.has_palette

    @cached_property
    def _shrunk(self) -> Remake:
        return Remake(self._kept, self._other)

    @cached_property
    def _enlarged(self) -> Remake:
        return Remake(self._other, self._kept)

    @cached_property
    def _is_close_in_srgb(self) -> bool:
        """A program that drops a colour profile may have applied it first."""
        kept, other = self._kept, self._other
        if kept.profile == other.profile:
            return False
        managed = Remake(kept, other, in_srgb=True)
        return managed.is_close and not managed.source_shows_grid

    @property
    def _is_kept_a_descendant(self) -> bool:
        return self._shrunk.source_shows_grid or self._enlarged.is_exact


def _standing(version: Version) -> tuple[bool, int, bool]:
    """Of two files with the same pixels, a lossy one is the source: nothing else gives them."""
    return version.is_lossy, len(version.facts), version.profile is not None
