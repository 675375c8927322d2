"""A graph from parameters: power-law profile sizes, and items drawn by a Zipf popularity."""

from dataclasses import dataclass

import numpy as np

from flag.labelling.histogram import Floats, Ints
from flag.labelling.power_law import normalised
from flag.synthesis.graphs import LOW_HALF, Graph, Tastes
from flag.synthesis.streams import Stream

_TOTAL_WEIGHT = 2.0**44  # times the ranges of a chunk, this stays within 63 bits
_NOISY_COUNT = 100


@dataclass(frozen=True)
class Parameters:
    users: int
    items: int
    exponent: float
    min_size: int
    max_size: int
    popularity: float

    def size_shares(self) -> Floats:
        """The share of users with each size, from the smallest up."""
        return normalised(-self.exponent * np.log(np.arange(self.min_size, self.max_size + 1)))

    def expected_rows(self) -> float:
        return self.users * float(self.size_shares() @ np.arange(self.min_size, self.max_size + 1))


class ParametricGraph(Graph):
    """Each user draws items one after another, by weight, from those not yet drawn."""

    def __init__(self, parameters: Parameters, tastes: Tastes, seed: int) -> None:
        users, items = parameters.users, parameters.items
        sizes = parameters.min_size + Stream(seed, "sizes").quotas(parameters.size_shares(), users)
        super().__init__(sizes.astype(float), items, tastes, seed)
        self._shares = normalised(-parameters.popularity * np.log(np.arange(1, items + 1)))
        # A taste has users in proportion to its items' weight, which leaves popularity as it was.
        self._taste_shares = np.bincount(self.item_tastes, self._shares).astype(float)
        self.user_tastes = Stream(seed, "tastes").quotas(self._taste_shares, users)
        # Laid out by taste, twice over, both a taste's items and all the others are one range.
        self._ranks = np.tile(np.argsort(self.item_tastes, kind="stable"), min(tastes.count, 2))
        self._starts = np.append(0, np.bincount(self.item_tastes).cumsum())
        weights = np.ceil(self._shares * _TOTAL_WEIGHT).astype(np.int64)
        self._bounds = np.append(0, weights[self._ranks].cumsum())

    def draw(self, users: slice, stream: Stream) -> tuple[Ints, Ints]:
        sizes, tastes = self.sizes[users].astype(np.int64), self.user_tastes[users]
        low, high, items = self._starts[tastes], self._starts[tastes + 1], len(self._shares)
        if self.tastes.count > 1:
            share = 1 - (1 - self.tastes.strength) * (1 - self._taste_shares[tastes])
            own = (sizes * share + stream.uniforms(len(sizes))).astype(np.int64)
            own = own.clip(sizes - (items - (high - low)), np.minimum(high - low, sizes))
            low, high, sizes = np.r_[low, high], np.r_[high, low + items], np.r_[own, sizes - own]
        ranges, places = draw_distinct(self._bounds, low, high, sizes, stream)
        return ranges % len(tastes), self._ranks[places]

    def target_popularity(self) -> Floats:
        """Counts as the weights would give them if a user could draw an item again."""
        counts: Floats = self._shares * self.sizes.sum()
        rare = np.flatnonzero(counts < _NOISY_COUNT)
        means, left = counts[rare], Stream(self.seed, "target").uniforms(len(rare))
        mass = np.exp(-means)
        for count in range(3 * _NOISY_COUNT):  # Poisson's law, by inversion
            counts[rare] = count
            more = left >= mass
            rare, means, left = rare[more], means[more], (left - mass)[more]
            mass = mass[more] * means / (count + 1)
        return np.rint(counts)


def draw_distinct(
    bounds: Ints, low: Ints, high: Ints, counts: Ints, stream: Stream
) -> tuple[Ints, Ints]:
    """From each range of places, ``counts`` distinct ones by weight, as (range, place).

    Place k owns the integers from ``bounds[k]`` up to ``bounds[k + 1]``. The ranges lie end to end
    on one line. Each round cuts the places already held out of that line, and throws a point at
    the rest for every place still needed. So even a range that is needed whole takes few rounds.
    """
    numbers = np.arange(len(counts) + 1)
    starts = np.append(0, (bounds[high] - bounds[low]).cumsum())
    offsets = starts[:-1] - bounds[low]
    held, needed, finished = np.empty(0, dtype=np.int64), counts.copy(), []
    while needed.any():
        owners, places = held >> 32, held & LOW_HALF
        cut = np.append(0, (bounds[places + 1] - bounds[places]).cumsum())
        gaps = offsets[owners] + bounds[places] - cut[:-1]
        shortened = starts - cut[np.searchsorted(owners, numbers)]
        ranges = np.repeat(numbers[:-1], needed)
        points = shortened[ranges] + stream.below(np.diff(shortened)[ranges])
        points.sort()
        points += cut[np.searchsorted(gaps, points, "right")] - offsets[ranges]
        new = ranges << 32 | np.searchsorted(bounds, points, "right") - 1
        fresh = np.append(True, new[1:] != new[:-1])
        needed = np.bincount(ranges[~fresh], minlength=len(counts))
        held = np.concatenate([held, new[fresh]])
        unfinished = needed[held >> 32] > 0
        finished.append(held[~unfinished])
        held = np.sort(held[unfinished])
    pairs = np.concatenate([held, *finished])
    return pairs >> 32, pairs & LOW_HALF
