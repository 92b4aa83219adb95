"""How odd each place of a picture is, and where its oddest place lies in the photo."""

from dataclasses import dataclass

import cv2
import numpy as np

from retriever.arrays import Array, Box
from retriever.imaging.geometry import blurred

# The spot is sought between cells, in a map enlarged this many times and blurred by so many cells.
ENLARGEMENT, BLUR = 3, 0.7
# It reaches as far as the heat stays this share of the way from the picture's usual to its peak.
SPOT_LEVEL = 0.7


@dataclass(frozen=True, eq=False)
class HeatMap:
    """Each cell's oddity.

    Attributes:
        values: rows x columns, `float16`. Above 1 is odd, and the ground is 0.
        to_photo: as for `Grid`.
    """

    values: Array
    to_photo: Array

    def spot(self, within: Box) -> Box:
        """A box of the photo, centred on the oddest place and cut to `within`."""
        heat = blurred(self.values.astype(np.float32), BLUR)
        heat = cv2.resize(heat, None, fx=ENLARGEMENT, fy=ENLARGEMENT, interpolation=cv2.INTER_CUBIC)
        row, column = np.unravel_index(heat.argmax(), heat.shape)
        on_object = self.values[self.values > 0]
        usual = min(float(np.median(on_object)) if on_object.size else 0.0, float(heat.max()))
        hot = heat >= heat.max() - (1 - SPOT_LEVEL) * (heat.max() - usual)
        regions = cv2.connectedComponents(hot.view(np.uint8))[1]
        cells = (np.argwhere(regions == regions[row, column])[:, ::-1] + 0.5) / ENLARGEMENT
        turn, origin = self.to_photo[:, :2], self.to_photo[:, 2]
        reach = (np.ptp(cells @ turn.T, axis=0) + np.abs(turn).sum(axis=1)) / 2
        centre = turn @ ((np.array([column, row]) + 0.5) / ENLARGEMENT) + origin
        first, end = np.array(within[:2]), np.add(within[:2], within[2:])
        low = np.clip(np.floor(centre - reach), first, end - 1).astype(int)
        high = np.clip(np.ceil(centre + reach), low + 1, end).astype(int)
        return int(low[0]), int(low[1]), int(high[0] - low[0]), int(high[1] - low[1])

    def over(self, box: Box, width: int, height: int) -> Array:
        """The heat, `float32`, for a picture of this size that shows `box` of the photo."""
        to_view = self.to_photo - [[0, 0, box[0]], [0, 0, box[1]]]
        to_view *= [[width / box[2]], [height / box[3]]]
        # OpenCV counts from the first pixel's centre.
        to_view[:, 2] += to_view[:, :2].sum(axis=1) / 2 - 0.5
        heat, size = self.values.astype(np.float32), (width, height)
        smooth = cv2.warpAffine(heat, to_view, size, borderMode=cv2.BORDER_REPLICATE)
        covered = cv2.warpAffine(np.ones_like(heat), to_view, size, flags=cv2.INTER_NEAREST)
        return np.asarray(smooth * covered)
