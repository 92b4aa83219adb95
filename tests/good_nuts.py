"""An index that finds defects quickly, by local features that are mere colours."""

from pathlib import Path

from retriever import Index
from support import copy_samples

COLOURS = """
from retriever import Descriptor, Grid, LocalFeatures, resize

class Colours(Descriptor):
    def describe(self, picture):
        return picture.rgb[picture.mask].mean(axis=0)

    def describe_locally(self, picture):
        grid = Grid.of(picture, 100, 4)
        return LocalFeatures(resize(grid.rgb, *grid.inside.shape[::-1]), grid)
"""


def index_good_nuts():
    """Twelve in `photos/raw`. Opening the index takes the plugin `colours.py`."""
    Path("colours.py").write_text(COLOURS)
    with Index() as index:
        index.add(copy_samples(Path("photos"), raw=12), descriptors="classic,./colours.py")
