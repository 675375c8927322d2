"""The histogram of profile sizes, which is all that the statistics of FLAG need."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Histogram:
    """S(i): ``counts[k]`` profiles have size ``sizes[k]``. Sizes ascend; both are positive."""

    sizes: Ints
    counts: Ints

    @classmethod
    def of(cls, profile_sizes: Ints) -> Self:
        if profile_sizes.max(initial=0) >= len(profile_sizes):
            return cls(*np.unique(profile_sizes, return_counts=True))
        counts = np.bincount(profile_sizes)
        return cls(sizes := np.flatnonzero(counts), counts[sizes])

    @property
    def population(self) -> int:
        return int(self.counts.sum())

    @property
    def interactions(self) -> int:
        return int(self.sizes @ self.counts)

    @property
    def smallest(self) -> int:
        return int(self.sizes[0])

    @property
    def largest(self) -> int:
        return int(self.sizes[-1])

    def between(self, low: float, high: float) -> "Histogram":
        kept = (self.sizes >= low) & (self.sizes <= high)
        return Histogram(self.sizes[kept], self.counts[kept])

    def locate(self, profile_sizes: Ints) -> Ints:
        """Each profile's position in ``sizes``."""
        if self.largest >= len(profile_sizes):
            return np.searchsorted(self.sizes, profile_sizes)
        return np.searchsorted(self.sizes, np.arange(self.largest + 2)).take(
            profile_sizes, mode="clip"
        )

    def quantile(self, share: float) -> float:
        """The quantile of the profile sizes, interpolated as ``numpy.quantile`` does."""
        rank = share * (self.population - 1)
        around = np.searchsorted(self.counts.cumsum(), [np.floor(rank), np.ceil(rank)], "right")
        below, above = self.sizes[around]
        return float(below + (above - below) * (rank % 1))
