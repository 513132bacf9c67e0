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
_BLOCKS = 8, 16, 32, 64


class Interval(NamedTuple):
    mean: float
    low: float | None
    high: float | None


def mean_interval(values: Floats) -> Interval:
    """The mean of at least one value, and its 95% bounds if there are enough.

    >>> [round(it, 2) for it in mean_interval(np.tile([1.0, 0.0], 2000))]
    [0.5, 0.48, 0.52]
    """
    count, mean = len(values), float(values.mean())
    if count < FEWEST:
        return Interval(mean, None, None)
    growth = 1 + count / _SCALE
    width = math.sqrt(2 * growth * _SCALE * math.log(math.sqrt(growth) / _ERROR_RATE)) / count
    radius = width * math.sqrt(_long_run_variance(values - mean))
    return Interval(mean, mean - radius, mean + radius)


def _long_run_variance(centred: Floats) -> float:
    """The greatest of several estimates, since nobody knows for how long values stay alike."""
    count, estimates = len(centred), [float(centred.var(ddof=1))]
    for blocks in _BLOCKS:
        sums = np.add.reduceat(centred, np.arange(blocks) * count // blocks)
        estimates.append(float(sums.var(ddof=1)) * blocks / count)
    return max(estimates)
