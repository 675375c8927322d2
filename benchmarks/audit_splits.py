"""MovieLens split two ways, with ALS lists from ``implicit`` for each split."""

from pathlib import Path

import numpy as np
import polars as pl
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import flag


def read_pairs(folder: Path) -> pl.DataFrame:
    log = flag.assign(folder, alpha=0, beta=0.5).log
    return log.select(pl.col("user_id", "item_id", "rating").cast(pl.Int32))


def split(log: pl.DataFrame, leave_one_out: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Hold out a random fifth of each user's ratings, or one of them."""
    shuffled = log[np.random.RandomState(0).permutation(len(log))]
    held = 1 if leave_one_out else (pl.len() * 0.2).round()
    tested = (pl.int_range(pl.len()) < held).over("user_id")
    return shuffled.filter(~tested), shuffled.filter(tested)


def recommend(train: pl.DataFrame, k: int = 10, iterations: int = 15) -> pl.DataFrame:
    pairs = tuple(train.select("user_id", "item_id").to_numpy().T)
    matrix = csr_matrix((np.ones(len(train), dtype=np.float32), pairs))
    users = train["user_id"].unique().sort().to_numpy()
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(64, 0.05, iterations=iterations, random_state=0)
        model.fit(matrix, show_progress=False)
        items, scores = model.recommend(users, matrix[users], N=k)
    columns = {"user_id": users.repeat(k), "item_id": items.ravel(), "score": scores.ravel()}
    return pl.DataFrame(columns)
