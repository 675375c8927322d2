"""Find, drop and replace bytes in a block, many at a time and without holding Python's lock.

Polars filters an array with vector instructions, several times sooner than NumPy or ``bytes``.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Positions = NDArray[np.int32]

_STEP = 1 << 18


def as_array(data: bytes | bytearray) -> Bytes:
    return np.frombuffer(data, np.uint8)


def windows(data: bytes | Bytes, item: DTypeLike) -> NDArray[Any]:
    """A view with an item that starts at every byte."""
    return np.ndarray(len(data) - np.dtype(item).itemsize + 1, item, data, strides=1)


def kept(data: Bytes, mask: Mask) -> Bytes:
    """``data[mask]``, read-only."""
    return pl.Series(data).filter(pl.Series(mask)).to_numpy()


def positions(mask: Mask) -> Positions:
    """``np.flatnonzero(mask)``, read-only."""
    return _counting(len(mask) // _STEP + 1).slice(0, len(mask)).filter(pl.Series(mask)).to_numpy()


@lru_cache(maxsize=4)
def _counting(steps: int) -> pl.Series:
    return pl.Series(np.arange(steps * _STEP, dtype=np.int32))


def odd_so_far(mask: Mask) -> Mask:
    """``mask.cumsum() % 2 == 1``, worked out 64 places at a time."""
    packed = np.packbits(mask, bitorder="little")
    words = np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<u8")
    for shift in 1, 2, 4, 8, 16, 32:
        words ^= words << np.uint64(shift)
    words[1:] ^= -np.bitwise_xor.accumulate(words[:-1] >> np.uint64(63))
    return np.unpackbits(words.view(np.uint8), count=len(mask), bitorder="little").view(bool)


def swapped(data: Bytes, where: Mask, old: int, new: int) -> Bytes:
    """The bytes with ``new`` at some of the places that hold ``old``."""
    if old == new:
        return data
    change = where.view(np.uint8) * np.uint8(old ^ new)
    change ^= data
    return change


def replaced(data: bytes, old: bytes, new: bytes) -> bytes:
    """``data.replace(old, new)``."""
    if old == new or old[:1] not in data:
        return data
    if len(old) > 2 or len(new) != 1:
        return data.replace(old, new)
    array = as_array(data)
    found = array == old[-1]  # where a match ends
    if len(old) == 2:
        found[0] = False
        found[1:] &= array[:-1] == old[0]
        if (found[1:] & found[:-1]).any():  # as in :::, where matches overlap
            return data.replace(old, new)
    array = swapped(array, found, old[-1], new[0])
    if len(old) == 2:
        stays = np.ones(len(array), dtype=bool)
        np.logical_not(found[1:], out=stays[:-1])
        array = kept(array, stays)
    return array.tobytes()
