"""Put each row's label into a block of text, leaving every other byte as it was."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flag.data.scanning import Bytes, Positions, as_array, kept, windows
from flag.data.tables import REMOVED, Codes

_PAD = 0xFF  # never part of UTF-8
_WIDEST_GRID = 128


def splice(
    data: bytes,
    ends: Positions,
    tails: Sequence[bytes],
    codes: Codes,
    newline: bytes,
    cut: int = 0,
) -> memoryview:
    """End each row with ``tails[code]`` and ``newline``, and leave out the removed rows.

    ``ends`` holds the position of each row's end, a byte that occurs nowhere else. The tail
    replaces the ``cut`` bytes before it. Code -1 takes the last tail.
    """
    starts = np.zeros(len(ends), dtype=np.intp)
    np.add(ends[:-1], 1, out=starts[1:])
    lengths, lowest = ends - starts, codes.min(initial=0)
    longest = int(lengths.max(initial=0))
    on_grid = longest <= _WIDEST_GRID and longest * len(ends) <= 2 * len(data)
    if lowest == REMOVED:
        stays = codes != REMOVED
        if not on_grid:
            data = kept(as_array(data), np.repeat(stays, lengths + 1)).tobytes()
            ends = (lengths[stays] + 1).cumsum(dtype=np.int32) - 1
        starts, lengths, codes = starts[stays], lengths[stays], codes[stays]
    if not len(codes):
        return memoryview(b"")
    if not (codes == -1).any():
        tails = tails[: int(codes.max()) + 1]
    tails = [tail + newline for tail in tails]
    if on_grid:
        return _on_grid(data, starts, lengths, longest, tails, codes, cut).data
    return _in_gaps(data, ends, tails, codes, cut).data


def _on_grid(
    data: bytes,
    starts: NDArray[np.intp],
    lengths: NDArray[np.intp],
    longest: int,
    tails: Sequence[bytes],
    codes: Codes,
    cut: int,
) -> Bytes:
    """For short rows: give each a line of a grid, with its tail at the right, and close it up."""
    room = max(map(len, tails))
    table = _table(tails, 1 << (room - 1).bit_length() if room < 8 else room)
    width = longest + table.itemsize
    grid = windows(data + bytes(width), f"V{width}")[starts].view(np.uint8)
    windows(grid, table.dtype)[longest::width] = table.take(codes)
    masks = np.arange(width) < np.arange(longest + 1)[:, None] - cut
    masks[:, longest : longest + room] = True
    mask = masks.take(lengths, axis=0).ravel()
    if min(map(len, tails)) < room:
        mask &= grid != _PAD
    return kept(grid, mask)


def _in_gaps(data: bytes, ends: Positions, tails: Sequence[bytes], codes: Codes, cut: int) -> Bytes:
    """For any rows: widen each row's end into a gap, and fill that."""
    room = max(map(len, tails))
    out = as_array(bytearray(data).replace(data[-1:], bytes(room - cut)))
    table = _table(tails, room)
    slots = ends + np.arange(len(ends)) * (room - cut - 1) - cut
    windows(out, table.dtype)[slots] = table.take(codes)
    return kept(out, out != _PAD) if min(map(len, tails)) < room else out


def _table(tails: Sequence[bytes], size: int) -> NDArray[Any]:
    padded = b"".join(tail.ljust(size, bytes([_PAD])) for tail in tails)
    return np.frombuffer(padded, f"u{size}" if size in (1, 2, 4, 8) else f"V{size}")
