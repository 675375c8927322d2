"""A generated log's degrees beside those that it aimed at."""

from dataclasses import dataclass

import numpy as np

from flag.labelling.histogram import Floats, Histogram, Ints


@dataclass(frozen=True)
class Spread:
    """The degrees of the users, or of the items, that have an interaction."""

    count: int
    min: int
    median: float
    mean: float
    max: int
    top_tenth_share: float
    """The share of all interactions that the largest tenth holds."""


@dataclass(frozen=True)
class Comparison:
    """A side with no interaction at all has no spread."""

    target: Spread | None
    generated: Spread | None
    distance: float | None
    """The Kolmogorov-Smirnov distance between the two."""


def compare(target: Floats, generated: Ints) -> Comparison:
    pair = [Histogram.of(d[d > 0]) for d in (np.rint(target).astype(np.int64), generated)]
    aimed, made = (_spread(h) if h.population else None for h in pair)
    if aimed is None or made is None:
        return Comparison(aimed, made, None)
    points = np.union1d(pair[0].sizes, pair[1].sizes)
    first, second = (
        np.append(0, h.counts.cumsum())[np.searchsorted(h.sizes, points, "right")] / h.population
        for h in pair
    )
    return Comparison(aimed, made, float(np.abs(first - second).max()))


def _spread(histogram: Histogram) -> Spread:
    nodes, edges = histogram.population, histogram.interactions
    lorenz = (
        np.append(0, c.cumsum()) for c in (histogram.counts, histogram.counts * histogram.sizes)
    )
    top = 1 - float(np.interp(0.9 * nodes, next(lorenz), next(lorenz))) / edges
    median = histogram.quantile(0.5)
    return Spread(nodes, histogram.smallest, median, edges / nodes, histogram.largest, top)
