"""Roots of rising functions. Importing ``scipy.optimize`` takes longer than a whole small job."""

from collections.abc import Callable

import numpy as np

from flag.labelling.histogram import Floats

_DOUBLINGS = 64
_HALVINGS = 200


def bisect(rising: Callable[[Floats], Floats], low: Floats, high: Floats, rtol: float) -> Floats:
    """For each bracket at once, the last point found where the function is at most zero."""
    for _ in range(_HALVINGS):
        if np.all(high - low <= rtol * np.maximum(1, np.abs(low))):
            break
        middle = (low + high) / 2
        above = rising(middle) > 0
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return low


def find_root(rising: Callable[[float], float]) -> float:
    """Where a rising function of the whole real line passes zero; infinite if it never does."""
    steps = 2.0 ** np.arange(_DOUBLINGS)
    low = next((-step for step in steps if rising(-step) <= 0), None)
    high = next((step for step in steps if rising(step) > 0), None)
    if low is None or high is None:
        return -np.inf if low is None else np.inf
    root = bisect(lambda x: np.array(rising(float(x))), np.array(low), np.array(high), 1e-14)
    return float(root)
