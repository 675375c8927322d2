"""Small logs for tests, built from their profile sizes."""

import numpy as np
import polars as pl

from flag.labelling.histogram import Histogram


def log_of(sizes):
    """User k, from 1, has the k-th size, and its items are 1, 2, ..."""
    sizes = np.asarray(sizes)
    users = np.repeat(np.arange(1, len(sizes) + 1), sizes)
    items = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes) + 1
    return pl.DataFrame({"user_id": users, "item_id": items})


def law(exponent, low, high):
    sizes = np.arange(low, high + 1)
    masses = (sizes / low) ** -exponent
    return sizes, masses / masses.sum()


def sample_sizes(count, exponent=1.45, low=1, high=30, seed=0):
    sizes, masses = law(exponent, low, high)
    return np.random.default_rng(seed).choice(sizes, count, p=masses)


def xing_histogram():
    """An exact 1.45 law on 1..30, to a part in a billion."""
    sizes, masses = law(1.45, 1, 30)
    return Histogram(sizes, np.rint(masses * 1e10).astype(np.int64))
