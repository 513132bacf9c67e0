"""The kernel of the models for tables: smoothed frequencies for categories, Gaussians for numbers.

The store of features holds FIELDS cells for each class: the moments of the feature's numbers,
then the total of its categories. The store of categories holds one count for each class.
"""

import math
from typing import TypeAlias

from stream_nb.examples import Floats, Ints
from stream_nb.jit import inline
from stream_nb.models.counts import Store, shift
from stream_nb.models.lean import Pinned, lean
from stream_nb.models.moments import COUNT, RESOLUTION, SCATTER, SUM, observe
from stream_nb.models.protocol import PREDICT, UNLEARN
from stream_nb.models.readings import CATEGORY
from stream_nb.models.tally import ALPHA, UNIT, enter, flush, frequency, moved, times, write_prior

TOTAL, FIELDS = 7, 8

Rows: TypeAlias = tuple[Ints, Ints, Floats, Ints, Ints]
"""The starts, rows and readings of the features; the starts and rows of the categories."""
Stores: TypeAlias = tuple[Store, Store, Ints]
"""The features, the categories, and how many categories each feature has."""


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
    cells: Floats, at: int, x: float, ddof: float, floor: float, scores: Floats, products: Floats
) -> None:
    """A class that never had the feature goes by all classes' numbers. A constant is neutral."""
    pooled_mean, pooled_variance = _pooled(cells, at, len(products))
    least = floor * pooled_variance
    for c in range(len(products) if least > 1e-290 else 0):
        place = at + c * FIELDS
        count = cells[place + COUNT]
        mean, variance = pooled_mean, pooled_variance
        if count > 0:
            mean = cells[place + SUM] / count
            variance = cells[place + SCATTER] / (count - ddof) if count > ddof else 0.0
        precision = 1 / max(variance, least)
        exponent = scores[c] - 0.5 * (x - mean) ** 2 * precision
        products[c], scores[c] = times(products[c], exponent, math.sqrt(precision * (1 / math.tau)))


@inline
def _score_category(
    counts: Floats, fields: Floats, size: int, alpha: float, scores: Floats, products: Floats
) -> None:
    for c in range(len(products)):
        share = frequency(counts[c], fields[c * FIELDS + TOTAL], size, alpha)
        products[c], scores[c] = times(products[c], scores[c], share)


@lean
def _score(
    rows: Rows,
    i: int,
    stores: Stores,
    dials: Floats,
    ddof: float,
    floor: float,
    scores: Floats,
    products: Floats,
) -> None:
    starts, ids, readings, category_starts, category_ids = rows
    (cells, mass, stride, _), (counts, category_mass, width, _), sizes = stores
    alpha, cursor = dials[ALPHA] * dials[UNIT], category_starts[i]
    for k in range(starts[i], starts[i + 1]):
        feature, at = ids[k], ids[k] * stride
        reading = readings[k] if len(readings) else CATEGORY
        if reading == CATEGORY:
            category = category_ids[cursor]
            cursor += 1
            if category_mass[category] > 0:
                own = counts[category * width :]
                _score_category(own, cells[at:], sizes[feature], alpha, scores, products)
        elif mass[feature] > 0 and not math.isnan(reading):
            _score_number(cells, at, reading, ddof * dials[UNIT], floor, scores, products)


@lean
def _count(rows: Rows, i: int, stores: Stores, c: int, amount: float) -> None:
    starts, ids, readings, category_starts, category_ids = rows
    (cells, mass, stride, _), (counts, category_mass, width, _), sizes = stores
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


@Pinned
def run(
    rows: Rows,
    stores: Stores,
    actions: Ints,
    targets: Ints,
    weights: Floats,
    tally: Floats,
    dials: Floats,
    joint: Floats,
    products: Floats,
    ddof: float,
    floor: float,
) -> None:
    """Test, then train."""
    for i in range(len(actions)):
        if len(joint) and actions[i] != UNLEARN:
            write_prior(tally, dials, joint, i)
            _score(rows, i, stores, dials, ddof, floor, joint[i], products)
            flush(products, joint, i)
        if actions[i] != PREDICT:
            amount = enter(tally, dials, actions[i], targets[i], weights[i])
            if amount != 0:
                _count(rows, i, stores, targets[i], amount)
