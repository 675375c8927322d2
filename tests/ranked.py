"""A small made-up study for the tests of ``audit`` and ``stress``."""

import numpy as np
import polars as pl

ITEMS = 200


def study(users=600, seed=0):
    """Training log, test data and lists. Users with large profiles get more hits."""
    random = np.random.default_rng(seed)
    sizes = np.minimum(random.zipf(1.6, users) + 1, 60)
    owners = np.arange(users).repeat(sizes)
    train = pl.DataFrame({"user_id": owners, "item_id": random.integers(ITEMS, size=len(owners))})
    shown = random.random((users, ITEMS)).argsort(axis=1)[:, :11]
    relevant = random.random(shown.shape) < 0.03 * np.log(sizes)[:, None]
    relevant[:, -1] = True
    test = pl.DataFrame({"user_id": relevant.nonzero()[0], "item_id": shown[relevant]})
    recs = pl.DataFrame(
        {
            "user_id": np.arange(users).repeat(10),
            "item_id": shown[:, :10].ravel(),
            "rank": np.tile(np.arange(1, 11), users),
        }
    )
    return train, test, recs
