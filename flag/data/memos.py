"""Functions from integers to keys that remember their answers, for several threads at once."""

import threading
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.integer]
Number = TypeVar("Number", bound=np.integer)

_SCATTER = np.uint64(0x9E3779B97F4A7C15)
_MOST_BITS = 22


class Memo:
    """A function from small integers to keys, computed once for each integer."""

    def __init__(self, lock: threading.RLock, compute: Callable[[Keys], Keys]) -> None:
        self._lock, self._compute = lock, compute
        self._known = np.zeros(1, dtype=np.uint32)  # the key plus 1, or 0; the last is always 0

    def __call__(self, numbers: Keys) -> Keys:
        found = self._known.take(numbers, mode="clip")
        if not found.all():
            first = found == 0
            first[1:] &= numbers[1:] != numbers[:-1]
            new = distinct(numbers[first].astype(np.int64))
            with self._lock:
                known = grown(self._known, int(new[-1]) + 2)
                new = new[known[new] == 0]  # another thread may have got there first
                known[new] = self._compute(new) + 1
                self._known = known
            found = known.take(numbers)
        found -= 1
        return found


class Cache:
    """The same for any 64-bit integers. Each has one slot, and is computed again if it lost it."""

    def __init__(self, compute: Callable[[Keys], Keys]) -> None:
        self._lock, self._compute = threading.Lock(), compute
        self._slots = np.zeros((1 << 12, 2), dtype=np.int64)  # an integer, and its key plus 1

    def __call__(self, numbers: NDArray[np.int64]) -> Keys:
        slots = self._slots
        shift = np.uint64(65 - len(slots).bit_length())
        places = (numbers.view(np.uint64) * _SCATTER >> shift).view(np.int64)
        with self._lock:
            held, found = slots.take(places, axis=0).T
        if len(lost := np.flatnonzero((held != numbers) | (found == 0))):
            found[lost] = self._compute(numbers[lost]) + 1
            pairs = np.column_stack([numbers[lost], found[lost]])
            with self._lock:
                slots.view("V16")[places[lost]] = pairs.view("V16")
                bits = min(int(found.max()).bit_length() + 2, _MOST_BITS)
                if len(self._slots) < 1 << bits:
                    self._slots = np.zeros((1 << bits, 2), dtype=np.int64)
        return np.asarray(found - 1, dtype=np.uint32)


def distinct(values: NDArray[Number]) -> NDArray[Number]:
    """The sorted distinct values, several times sooner than ``np.unique``. Sorts its argument."""
    values.sort()
    return values.compress(np.append(True, values[1:] != values[:-1])[: len(values)])


def grown(array: NDArray[Number], size: int) -> NDArray[Number]:
    """The array with room for at least ``size`` entries; new ones are 0."""
    if size <= len(array):
        return array
    larger = np.zeros(size + size // 2, dtype=array.dtype)
    larger[: len(array)] = array
    return larger
