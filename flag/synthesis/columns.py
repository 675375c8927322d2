"""Ratings, times and contexts: each row draws them from values and shares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from flag.errors import InfeasibleError, UsageError
from flag.labelling.histogram import Floats, Ints
from flag.labelling.roots import bisect
from flag.synthesis.streams import Stream, cumulative
from flag.wording import inward

_CELL_LIMIT = 1_000_000


@dataclass(frozen=True)
class Distribution:
    """The rows that one or more columns take together, and their weights."""

    values: pl.DataFrame
    weights: Floats
    spans: Ints | None = None
    """For periods: each value is the first of this many equally likely whole numbers."""


class Columns:
    """Independent distributions, except that ``effects`` move the mean of the one at ``rating``.

    ``effects[k]`` holds the points that each value of distribution k adds to the mean rating.
    """

    def __init__(
        self, distributions: Sequence[Distribution], effects: dict[int, Floats], rating: int | None
    ) -> None:
        self._distributions, self._rating = distributions, rating if effects else None
        self._levels: dict[int, tuple[Ints, int]] = {}
        if self._rating is None:
            return
        scale, shifts = distributions[self._rating], np.zeros(1)
        for k, points in effects.items():
            distinct, levels = np.unique(points, return_inverse=True)
            if len(shifts) * len(distinct) * len(scale.weights) > _CELL_LIMIT:
                raise UsageError(
                    f"the effects and ratings have over {_CELL_LIMIT:,} combinations. Give fewer."
                )
            self._levels[k] = levels, len(distinct)
            shifts = np.add.outer(shifts, distinct).ravel()
        ratings = scale.values.to_series().cast(pl.Float64).to_numpy()
        shares = cumulative(tilted(ratings, scale.weights, shifts))
        self._steps = (shares + np.arange(len(shifts))[:, None]).ravel()

    def sampler(self, seed: int) -> Callable[[int], list[pl.Series]]:
        """A function that gives the columns of the next so many rows."""
        names = [d.values.columns[0] for d in self._distributions]
        streams = [Stream(seed, f"column {name}") for name in names]

        def sample(count: int) -> list[pl.Series]:
            picks = {
                k: streams[k].choices(distribution.weights, count)
                for k, distribution in enumerate(self._distributions)
                if k != self._rating
            }
            if self._rating is not None:
                cases = np.zeros(count, dtype=np.int64)
                for k, (levels, width) in self._levels.items():
                    cases = cases * width + levels[picks[k]]
                points = cases + streams[self._rating].uniforms(count)
                width = len(self._distributions[self._rating].weights)
                steps = np.searchsorted(self._steps, points, "right") - cases * width
                picks[self._rating] = np.minimum(steps, width - 1)
            columns = []
            for k, distribution in enumerate(self._distributions):
                values = distribution.values[picks[k]].get_columns()
                if distribution.spans is not None:
                    values[0] += pl.Series(streams[k].below(distribution.spans[picks[k]]))
                columns += values
            return columns

        return sample


def tilted(ratings: Floats, weights: Floats, shifts: Floats) -> Floats:
    """For each shift, the shares nearest to the given ones whose mean is that much higher.

    Nearest is in relative entropy, which multiplies each share by ``exp(t * rating)``. The ratings
    stay on their scale, and none is clipped. A missing rating (NaN) keeps its share.
    """
    known = np.isfinite(ratings)
    values, shares = ratings[known], weights[known] / weights[known].sum()
    mean = values @ shares
    down, up = values.min() - mean, values.max() - mean
    if shifts.min() < down - 1e-12 or shifts.max() > up + 1e-12:
        worst = shifts.min() if shifts.min() < down else shifts.max()
        raise InfeasibleError(
            f"the effects add up to {worst:+g}, which would take the mean rating, {mean:.4g}, off "
            f"its scale of {values.min():g} to {values.max():g}. Keep their sum from "
            f"{inward(down, upper=False):g} to {inward(up, upper=True):g}."
        )
    centred = (values - mean) / (up - down or 1)

    def lean(slopes: Floats) -> Floats:
        logs = slopes[:, None] * centred
        masses: Floats = shares * np.exp(logs - logs.max(axis=1, keepdims=True))
        masses /= masses.sum(axis=1, keepdims=True)
        return masses

    reach = np.full(len(shifts), 1e6)
    slopes = bisect(lambda t: lean(t) @ values - mean - shifts, -reach, reach, 1e-12)
    table = np.tile(weights, (len(shifts), 1))
    table[:, known] = lean(slopes) * weights[known].sum()
    return table
