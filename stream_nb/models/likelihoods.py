"""The kernel of the models for tables: smoothed frequencies for categories, Gaussians for numbers.

The store of features holds FIELDS cells for each class: the moments of the feature's numbers,
then the total of its categories. The store of categories holds one count for each class.
"""

import math
from typing import TypeAlias

from stream_nb.examples import Floats, Ints
from stream_nb.jit import inline, kernel
from stream_nb.models.counts import Store, shift
from stream_nb.models.moments import COUNT, RESOLUTION, SCATTER, SUM, observe
from stream_nb.models.protocol import PREDICT, UNLEARN
from stream_nb.models.readings import CATEGORY
from stream_nb.models.tally import ALPHA, UNIT, enter, frequency, moved, write_prior

TOTAL, FIELDS = 7, 8

Rows: TypeAlias = tuple[Ints, Ints, Floats, Ints, Ints]
"""The starts, rows and readings of the features; the starts and rows of the categories."""


@inline
def _pooled(cells: Floats, at: int, classes: int) -> tuple[float, float]:
    """A feature's mean and variance over all classes. The variance of a constant is 0."""
    count, total, scatter = 0.0, 0.0, 0.0
    for place in range(at, at + classes * FIELDS, FIELDS):
        count += cells[place + COUNT]
        total += cells[place + SUM]
    mean = total / count
    for place in range(at, at + classes * FIELDS, FIELDS):
        if cells[place + COUNT] > 0:
            gap = cells[place + SUM] / cells[place + COUNT] - mean
            scatter += cells[place + SCATTER] + cells[place + COUNT] * gap * gap
    return mean, scatter / count if scatter > RESOLUTION * mean * total else 0.0


@inline
def _score_number(
    cells: Floats, at: int, x: float, ddof: float, floor: float, joint: Floats, i: int, classes: int
) -> None:
    pooled_mean, pooled_variance = _pooled(cells, at, classes)
    least = floor * pooled_variance
    for c in range(classes if least > 1e-290 else 0):
        place = at + c * FIELDS
        count = cells[place + COUNT]
        mean, variance = pooled_mean, pooled_variance
        if count > 0:
            mean = cells[place + SUM] / count
            variance = cells[place + SCATTER] / (count - ddof) if count > ddof else 0.0
        variance = max(variance, least)
        joint[i, c] -= 0.5 * (math.log(math.tau * variance) + (x - mean) ** 2 / variance)


@inline
def _score(
    rows: Rows,
    i: int,
    features: Store,
    categories: Store,
    sizes: Ints,
    dials: Floats,
    ddof: float,
    floor: float,
    joint: Floats,
    classes: int,
) -> None:
    starts, ids, readings, category_starts, category_ids = rows
    cells, mass, stride, _ = features
    counts, category_mass, width, _ = categories
    cursor = category_starts[i]
    for k in range(starts[i], starts[i + 1]):
        feature = ids[k]
        reading = readings[k] if len(readings) else CATEGORY
        if reading == CATEGORY:
            category = category_ids[cursor]
            cursor += 1
            for c in range(classes if mass[feature] > 0 and category_mass[category] > 0 else 0):
                count, total = (
                    counts[category * width + c],
                    cells[feature * stride + c * FIELDS + TOTAL],
                )
                joint[i, c] += math.log(
                    frequency(count, total, sizes[feature], dials[ALPHA] * dials[UNIT])
                )
        elif mass[feature] > 0 and not math.isnan(reading):
            at = feature * stride
            _score_number(cells, at, reading, ddof * dials[UNIT], floor, joint, i, classes)


@inline
def _count(
    rows: Rows, i: int, features: Store, categories: Store, sizes: Ints, c: int, amount: float
) -> None:
    starts, ids, readings, category_starts, category_ids = rows
    cells, mass, stride, _ = features
    counts, category_mass, width, _ = categories
    cursor = category_starts[i]
    for k in range(starts[i], starts[i + 1]):
        feature = ids[k]
        at = feature * stride + c * FIELDS
        reading = readings[k] if len(readings) else CATEGORY
        if reading == CATEGORY:
            category = category_ids[cursor]
            cursor += 1
            change, arrived = shift(counts, category_mass, category, category * width + c, amount)
            shift(cells, mass, feature, at + TOTAL, change)
            sizes[feature] += arrived
        elif not math.isnan(reading):
            change = observe(cells, at, reading, amount)
            mass[feature] = moved(mass[feature], change)


@kernel
def run(
    rows: Rows,
    features: Store,
    categories: Store,
    sizes: Ints,
    actions: Ints,
    targets: Ints,
    weights: Floats,
    tally: Floats,
    dials: Floats,
    joint: Floats,
    ddof: float,
    floor: float,
) -> None:
    """Test, then train. `sizes` holds each feature's number of categories."""
    for i in range(len(actions)):
        if len(joint) and actions[i] != UNLEARN:
            write_prior(tally, dials, joint, i)
            _score(rows, i, features, categories, sizes, dials, ddof, floor, joint, len(tally))
        if actions[i] != PREDICT:
            amount = enter(tally, dials, actions[i], targets[i], weights[i])
            if amount != 0:
                _count(rows, i, features, categories, sizes, targets[i], amount)
