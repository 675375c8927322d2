"""Put each row's label into a block of text, leaving every other byte as it was."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from flag.data.tables import REMOVED, Codes

_PAD = b"\xff"  # never part of UTF-8


def splice(
    data: bytes,
    ends: NDArray[np.intp],
    tails: Sequence[bytes],
    codes: Codes,
    newline: bytes,
    cut: int = 0,
) -> memoryview:
    """End each row with ``tails[code]`` and ``newline``, and leave out the removed rows.

    ``ends`` holds the position of each row's end, a byte that occurs nowhere else. The tail
    replaces the ``cut`` bytes before it. Code -1 takes the last tail.
    """
    lowest = codes.min(initial=0)
    if lowest == REMOVED:
        kept, lengths = codes != REMOVED, np.diff(ends, prepend=-1)
        data = np.frombuffer(data, np.uint8)[np.repeat(kept, lengths)].tobytes()
        ends, codes = lengths[kept].cumsum() - 1, codes[kept]
    if not data:
        return memoryview(data)
    tails = tails if lowest < 0 else tails[: int(codes.max()) + 1]
    room = max(map(len, tails))
    out = bytearray(data).replace(data[-1:], bytes(room - cut) + newline)
    growth = room - cut + len(newline) - 1
    item = f"u{room}" if room in (1, 2, 4, 8) else f"V{room}"
    table = np.frombuffer(b"".join(tail.ljust(room, _PAD) for tail in tails), item)
    slots = ends + np.arange(-cut, len(ends) * growth - cut, growth)
    np.ndarray(len(out) - room + 1, item, out, strides=1)[slots] = table.take(codes)
    return memoryview(out.replace(_PAD, b"") if min(map(len, tails)) < room else out)
