"""Random numbers that a seed fixes for good.

NumPy guarantees PCG64's raw stream for a seed, but not what ``Generator`` makes of it. So every
distribution here is built from the raw words.
"""

import numpy as np

from flag.labelling.histogram import Floats, Ints


class Stream:
    """The numbers for one purpose. No purpose's draws move those of another."""

    def __init__(self, seed: int, purpose: str) -> None:
        self._bits = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=[*purpose.encode()]))

    def uniforms(self, count: int) -> Floats:
        """Numbers in [0, 1)."""
        words = self._bits.random_raw(count) >> np.uint64(11)
        return words.view(np.int64).astype(np.float64) * 2.0**-53

    def below(self, bounds: Ints) -> Ints:
        """For each bound, a whole number from 0 up to but not including it."""
        return (self.uniforms(len(bounds)) * bounds).astype(np.int64)

    def permutation(self, count: int) -> Ints:
        return np.argsort(self._bits.random_raw(count), kind="stable")

    def choices(self, weights: Floats, count: int) -> Ints:
        """Independent positions in ``weights``."""
        if weights.min() == weights.max():
            return self.below(np.full(count, len(weights)))
        return np.searchsorted(cumulative(weights), self.uniforms(count), "right")

    def quotas(self, weights: Floats, count: int) -> Ints:
        """As ``choices``, but each position comes within one of its expected number of times."""
        points = (self.permutation(count) + self.uniforms(1)) / count
        return np.searchsorted(cumulative(weights)[:-1], points, "right")


def cumulative(weights: Floats) -> Floats:
    """Running shares along the last axis, ending in exactly 1."""
    totals: Floats = weights.cumsum(axis=-1)
    return totals / totals[..., -1:]
