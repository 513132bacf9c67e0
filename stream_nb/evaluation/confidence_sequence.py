"""An interval for the mean of a stream that holds however often it is looked at.

It is the asymptotic confidence sequence of Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas
("Time-uniform central limit theory and asymptotic confidence sequences"). Neighbours in a stream
are alike, so the variance is that of the means of long blocks, and not that of single values.
"""

import math
from typing import NamedTuple

import numpy as np

from stream_nb.examples import Floats

FEWEST = 200
"""Fewer values say too little of their own variance."""
_ERROR_RATE = 0.05
_SCALE = 250
"""The interval is narrowest, for the number of values, at about eight times this number."""
_FEWEST_BLOCKS = 16
_LONGEST_SPELL = 300
"""Values are taken to stay alike for up to so many in a row, or a block if that is longer."""
_MARGIN = 8
"""Over the number of blocks, it is added to their correlation, which few blocks understate."""


class Interval(NamedTuple):
    mean: float
    low: float | None
    high: float | None


def mean_interval(values: Floats, largest: float = 1.0) -> Interval:
    """The mean of at least one value, and its 95% bounds if there are enough.

    The variance counts a further value of `largest` on either side, since one that is rare and
    costly may not have come yet.

    >>> [round(it, 2) for it in mean_interval(np.tile([1.0, 0.0], 2000))]
    [0.5, 0.48, 0.52]
    """
    count, mean = len(values), float(values.mean())
    if count < FEWEST:
        return Interval(mean, None, None)
    growth = 1 + count / _SCALE
    width = math.sqrt(2 * growth * _SCALE * math.log(math.sqrt(growth) / _ERROR_RATE)) / count
    radius = width * math.sqrt(_long_run_variance(values - mean) + 2 * largest**2 / count)
    return Interval(mean, mean - radius, mean + radius)


def _long_run_variance(centred: Floats) -> float:
    """The greatest of three estimates, since nobody knows for how long values stay alike."""
    blocks = max(_FEWEST_BLOCKS, round(len(centred) ** (1 / 3)))
    by_blocks = (_by_blocks(centred, it) for it in (blocks, 4 * blocks))
    return max(float(centred.var(ddof=1)), *by_blocks)


def _by_blocks(centred: Floats, blocks: int) -> float:
    """Batch means, widened as for an autoregression if short blocks resemble their neighbours."""
    length = len(centred) / blocks
    sums = np.add.reduceat(centred, np.arange(blocks) * len(centred) // blocks)
    if not (squares := float(sums @ sums)):
        return 0.0
    correlation = min(float(sums[1:] @ sums[:-1]) / squares + _MARGIN / blocks, 0.999)
    widening = min((1 + correlation) / (1 - correlation), _LONGEST_SPELL / length)
    return squares / (blocks - 1) / length * max(widening, 1)
