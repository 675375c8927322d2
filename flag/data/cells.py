"""One column of a block, given where its cells start and how long they are."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flag.data.scanning import Mask, windows

Offsets = NDArray[np.intp]

_EACH_BYTE = 0x0101010101010101
_LONGEST_ID = 64
_PROBE = 256


def integer_cells(data: bytes, starts: Offsets, lengths: Offsets) -> pl.Series | None:
    """The cells' numbers; None if any is empty, over 8 digits, or not a number's plain spelling.

    Most logs number their users, and such ids are looked up several times sooner than text.
    """
    if not len(starts) or lengths.min() < 1 or (longest := lengths.max()) > 8:
        return None
    if not data[starts[0] : starts[0] + lengths[0]].isdigit():  # spare a column of text the work
        return None
    if longest == 1:
        digits = windows(data, np.uint8).take(starts) - np.uint8(ord("0"))
        return pl.Series(digits.astype(np.int64)) if digits.max() < 10 else None
    words = _from_each(data, starts, 8).view("<u8")
    words ^= np.uint64(ord("0") * _EACH_BYTE)  # a digit's byte becomes its value
    if ((words.astype(np.uint8) == 0) & (lengths > 1)).any():
        return None
    words <<= (64 - 8 * lengths).view(np.uint64)  # drop what follows the cell
    above_nine = words | (words + np.uint64((0x80 - 10) * _EACH_BYTE))
    if np.bitwise_or.reduce(above_nine) & np.uint64(0x80 * _EACH_BYTE):
        return None
    # Join neighbours: digits into pairs, pairs into fours, fours into the whole number.
    for scale, bits, mask in (10, 8, 0xFF00FF00FF00FF), (100, 16, 0xFFFF0000FFFF), (10**4, 32, 0):
        words *= np.uint64((scale << bits) + 1)
        words >>= np.uint64(bits)
        if mask:
            words &= np.uint64(mask)
    return pl.Series(words.view(np.int64))


def text_cells(data: bytes, starts: Offsets, lengths: Offsets) -> pl.Series:
    """The cells as they are written. An empty one is null."""
    if not len(starts):
        return pl.Series(dtype=pl.String)
    shortest, longest = int(lengths.min()), int(lengths.max())
    if shortest == longest > 0:  # as hashed ids are
        rows = pl.Series(_from_each(data, starts, longest).reshape(-1, longest))
        return rows.cast(pl.List(pl.UInt8)).cast(pl.Binary).cast(pl.String)
    runs = None
    if longest <= _LONGEST_ID and _changes(data, starts[:_PROBE], lengths[:_PROBE]).mean() < 0.25:
        first = np.flatnonzero(_changes(data, starts, lengths))  # a user's rows are together
        runs = np.repeat(np.arange(len(first), dtype=np.uint32), np.diff(first, append=len(starts)))
        data = _from_each(data, starts[first], longest + 1).tobytes()  # Polars copies what it gets
        starts, lengths = np.arange(len(first)) * (longest + 1), lengths[first]
    cut = pl.lit(pl.Series([data])).bin.slice(pl.Series(starts), pl.Series(lengths))
    cells = pl.select(cut).to_series().cast(pl.String)
    cells = cells if shortest else cells.set(pl.Series(lengths == 0), None)
    return cells if runs is None else cells.gather(runs)


def _changes(data: bytes, starts: Offsets, lengths: Offsets) -> Mask:
    """Which cells differ from the one before."""
    width = int(lengths.max()) // 8 * 8 + 8
    masks = np.tri(width, width, -1, np.uint8) * np.uint8(0xFF)
    words = _from_each(data, starts, width).view(np.uint64).reshape(len(starts), -1)
    words &= masks.view(np.uint64).take(lengths, axis=0)
    differs = np.append(True, lengths[1:] != lengths[:-1])
    for column in words.T:
        differs[1:] |= column[1:] != column[:-1]
    return differs


def _from_each(data: bytes, starts: Offsets, width: int) -> NDArray[np.uint8]:
    """The ``width`` bytes from each of the rising ``starts``, with zeros past the end."""
    item, data = f"V{width}", data.ljust(width, b"\0")
    last = len(data) - width
    items = windows(data, item)[np.minimum(starts, last)]
    late = starts[starts.searchsorted(last, "right") :]
    items[len(starts) - len(late) :] = windows(data[last:] + bytes(width), item)[late - last]
    return items.view(np.uint8)
