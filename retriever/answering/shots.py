"""A RAW file and the JPEG beside it are one shot, and so one match."""

from retriever.imaging.scan import raw_pairs
from retriever.results import Match

# A RAW file, the camera's JPEG, and one that was developed later.
FILES_A_SHOT = 3


def each_shot_once(matches: list[Match]) -> list[Match]:
    """Of a shot's files the first stays, unless they have different labels."""
    shots = raw_pairs([one.path for one in matches])
    firsts: dict[object, Match] = {}
    for row, one in enumerate(matches):
        firsts.setdefault((shots.get(one.path, row), one.object, one.label), one)
    return list(firsts.values())
