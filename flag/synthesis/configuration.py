"""The bipartite configuration model: the exponential random graph model with degree terms.

User u meets item i with probability ``1 / (1 + exp(-a[u] - b[i]))``, independently of all other
pairs. Of all distributions with the given expected degrees, this one has the greatest entropy.
Nodes of equal degree share a term, so the fit has one unknown for each distinct degree.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from flag.errors import InfeasibleError
from flag.labelling.histogram import Floats, Ints

_TOLERANCE = 1e-10
_NEWTON_STEPS = 200
_HALVINGS = 40


@dataclass(frozen=True)
class Classes:
    """``counts[k]`` nodes have the degree ``degrees[k]``. Degrees descend."""

    degrees: Floats
    counts: Ints

    @property
    def total(self) -> float:
        return float(self.degrees @ self.counts)

    def members(self) -> Ints:
        """Each node's class."""
        return np.repeat(np.arange(len(self.counts)), self.counts)


def classes_of(degrees: Ints, nodes: int | None = None) -> Classes:
    """The classes of these degrees, or of so many ``nodes`` at their evenly spaced quantiles."""
    if nodes is not None:
        degrees = np.sort(degrees)[(2 * np.arange(nodes) + 1) * len(degrees) // (2 * nodes)]
    distinct, counts = np.unique(degrees, return_counts=True)
    return Classes(distinct[::-1].astype(float), counts[::-1])


def is_realisable(users: Classes, items: Classes) -> bool:
    """Gale and Ryser's condition: no k users need more edges than the items can give k users."""
    needed = (users.degrees * users.counts).cumsum()
    offered = np.minimum(users.counts.cumsum()[:, None], items.degrees) @ items.counts
    return bool(np.all(needed <= offered * (1 + 1e-12)))


def fit_probabilities(users: Classes, items: Classes) -> Floats:
    """The chance of an edge for each class of users and of items, by Newton's method.

    Where the degrees force an edge (a user has every item), its probability tends to 1.
    """
    split = len(users.counts)
    degrees, counts = np.r_[users.degrees, items.degrees], np.r_[users.counts, items.counts]

    def margins(cells: Floats, weights: Floats) -> Floats:
        return np.concatenate([cells @ weights[split:], weights[:split] @ cells])

    def evaluate(terms: Floats) -> tuple[Floats, Floats]:
        cells = np.add.outer(-terms[:split], -terms[split:])
        np.exp(cells.clip(-300, 300, out=cells), out=cells)
        cells += 1
        return np.reciprocal(cells, out=cells), margins(cells, counts) / degrees - 1

    def newton_step(cells: Floats, errors: Floats) -> Floats:
        variances = 1 - cells
        variances *= cells
        # The likelihood is flat along a + c, b - c. A trace of damping keeps the step finite.
        diagonal = counts * (margins(variances, counts) + degrees * 1e-13)
        return _solve(
            lambda v: diagonal * v + counts * margins(variances, counts * v),
            diagonal,
            -counts * degrees * errors,
        )

    terms = np.log(degrees / users.total**0.5)  # the limit of a sparse graph
    cells, errors = evaluate(terms)
    for _ in range(_NEWTON_STEPS):
        if np.abs(errors).max() < _TOLERANCE:
            return cells
        step, before = newton_step(cells, errors), counts * degrees @ errors**2
        for _ in range(_HALVINGS):
            cells, errors = evaluate(terms + step)
            if counts * degrees @ errors**2 < before:
                break
            step /= 2
        terms += step
    raise InfeasibleError(
        f"no model was found for these degrees: the nearest is off by {np.abs(errors).max():.1e}. "
        "Remove the largest profiles with --max-size."
    )


def _solve(multiply: Callable[[Floats], Floats], diagonal: Floats, right: Floats) -> Floats:
    """Preconditioned conjugate gradients, to the modest precision that a Newton step needs."""
    solution, residual, direction = np.zeros_like(right), right.copy(), right / diagonal
    size = first = residual @ direction
    for _ in range(2 * len(right)):
        image = multiply(direction)
        if size < 1e-6 * first or (curvature := direction @ image) <= 0:
            break
        solution += size / curvature * direction
        residual -= size / curvature * image
        size, previous = residual @ (residual / diagonal), size
        direction = residual / diagonal + size / previous * direction
    return solution
