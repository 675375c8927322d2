"""A graph as the models take it: nodes numbered from 0, and sparse matrices of ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from flag.errors import DataError

Matrix = sparse.csr_array

LINK_LIMIT = 500_000_000


def ones_at(rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int]) -> Matrix:
    """A matrix with a one at each pair, however often the pair is given."""
    rows, columns = np.asarray(rows, dtype=np.int64), np.asarray(columns, dtype=np.int64)
    return ones_like(sparse.coo_array((np.ones(len(rows), np.float32), (rows, columns)), shape))


def ones_like(matrix: Any) -> Matrix:
    """A one wherever a sparse matrix has an entry, with each row's entries in order."""
    ones: Matrix = Matrix(matrix, dtype=np.float32, copy=True)
    ones.sum_duplicates()
    ones.data[:] = 1
    return ones


@dataclass(frozen=True)
class Graph:
    """It holds no target, so no model can read one."""

    features: Matrix
    """Users by categorical values."""
    relations: list[Matrix]
    """For each kind of edge, users by users; or users by items, if there are ``categories``."""
    categories: Matrix | None = None
    """Items by categorical values."""
    undirected: bool = False

    @property
    def edges(self) -> Matrix:
        """The edges of every kind."""
        return ones_like(sum(self.relations[1:], self.relations[0]))

    def user_features(self) -> Matrix:
        """Each user's own values, and the categories of their items."""
        if self.categories is None:
            return self.features
        return ones_like(sparse.hstack([self.features, self.edges @ self.categories]))

    def user_links(self, item_cap: int) -> Matrix:
        """Which users are neighbours, in both directions and with no loops.

        An item links all its users, unless they are more than ``item_cap``. So an interaction
        makes fewer than ``item_cap`` links, however popular its item.
        """
        edges = self.edges
        if self.categories is None:
            links = (edges + edges.T).tocoo()
        else:
            shared = edges[:, np.flatnonzero(edges.sum(axis=0) <= item_cap)]
            if np.square(shared.sum(axis=0), dtype=float).sum() > LINK_LIMIT:
                raise DataError(
                    f"--item-cap {item_cap} would join more than {LINK_LIMIT:,} pairs of users, "
                    "which is the limit. Give a lower one."
                )
            links = (shared @ shared.T).tocoo()
        apart = links.row != links.col
        return ones_at(links.row[apart], links.col[apart], links.shape)
