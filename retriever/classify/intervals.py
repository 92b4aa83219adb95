"""Intervals around shares, at 95%."""

import math

Z = 1.96


def wilson(share: float, count: float) -> tuple[float, float]:
    """Wilson's interval for a share seen among `count` independent cases."""
    if count <= 0:
        return 0.0, 1.0
    share = min(max(share, 0.0), 1.0)
    middle = share + Z**2 / (2 * count)
    reach = Z * math.sqrt(share * (1 - share) / count + Z**2 / (4 * count**2))
    divisor = 1 + Z**2 / count
    return max(0.0, (middle - reach) / divisor), min(1.0, (middle + reach) / divisor)
