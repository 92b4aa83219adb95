"""Find every object in a photo of many on a plain ground."""

from .coin import find_coin
from .find import WORKING_SIDE, find_objects
from .found import Found

__all__ = ["WORKING_SIDE", "Found", "find_coin", "find_objects"]
