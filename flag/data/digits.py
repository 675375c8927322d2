"""Cells of up to 8 digits as integers, read 8 bytes at a time.

Most logs number their users. Looking such ids up as integers is several times quicker than as
text, and loses nothing as long as each cell is the one plain spelling of its number.
"""

import numpy as np
from numpy.typing import NDArray

_EACH_BYTE = 0x0101010101010101


def parse_digits(
    data: bytes, starts: NDArray[np.intp], lengths: NDArray[np.intp]
) -> NDArray[np.int64] | None:
    """The cells' numbers; None if any is empty, longer, or has a leading zero or a non-digit."""
    if not len(starts) or lengths.min() < 1 or lengths.max() > 8:
        return None
    # The last few cells have no 8 bytes after their start: read from earlier, and shift.
    data = data.ljust(8)
    reach = np.minimum(starts, len(data) - 8)
    words = np.ndarray(len(data) - 7, dtype="<u8", buffer=data, strides=1)[reach]
    words[-8:] >>= (8 * (starts[-8:] - reach[-8:])).astype(np.uint64)
    words ^= np.uint64(ord("0") * _EACH_BYTE)  # a digit's byte becomes its value
    if ((words.astype(np.uint8) == 0) & (lengths > 1)).any():
        return None
    words <<= (64 - 8 * lengths).astype(np.uint64)  # drop what follows the cell
    above_nine = words | (words + np.uint64((0x80 - 10) * _EACH_BYTE))
    if np.bitwise_or.reduce(above_nine) & np.uint64(0x80 * _EACH_BYTE):
        return None
    # Join neighbours: digits into pairs, pairs into fours, fours into the whole number.
    for scale, bits, mask in (
        (10, 8, 0xFF00FF00FF00FF),
        (100, 16, 0xFFFF0000FFFF),
        (10**4, 32, 0xFFFFFFFF),
    ):
        words *= np.uint64((scale << bits) + 1)
        words >>= np.uint64(bits)
        words &= np.uint64(mask)
    return words.view(np.int64)
