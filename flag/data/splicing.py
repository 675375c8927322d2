"""Put each row's label into a block of text, leaving every other byte as it was."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flag.data.tables import REMOVED, Codes

Bytes = NDArray[np.uint8]
Positions = NDArray[np.intp]

_PAD = b"\xff"  # never part of UTF-8


def without_removed(data: Bytes, ends: Positions, codes: Codes) -> tuple[Bytes, Positions, Codes]:
    """The block, the positions of its rows' last bytes, and their codes, less the removed rows."""
    kept = codes != REMOVED
    if kept.all():
        return data, ends, codes
    lengths = np.diff(ends, prepend=-1)
    return data[np.repeat(kept, lengths)], lengths[kept].cumsum() - 1, codes[kept]


def splice(data: Bytes, places: Positions, pieces: Sequence[bytes], codes: Codes) -> memoryview:
    """Insert ``pieces[code]`` before the byte at each place. Code -1 takes the last piece."""
    pieces = pieces[: int(codes.max(initial=0)) + 1] if codes.min(initial=0) >= 0 else pieces
    room = max(map(len, pieces))
    item = f"u{room}" if room in (1, 2, 4, 8) else f"V{room}"
    slots = places + np.arange(0, len(places) * room, room)

    def fill(array: NDArray[Any], cells: bytes, choices: Codes | int) -> None:
        view = np.ndarray(max(len(array) - room + 1, 0), item, array, strides=1)
        view[slots] = np.frombuffer(cells, item).take(choices)

    copied = np.ones(len(data) + len(places) * room, dtype=bool)
    fill(copied, bytes(room), 0)
    out = np.empty(len(copied), dtype=np.uint8)
    out[copied] = data
    fill(out, b"".join(piece.ljust(room, _PAD) for piece in pieces), codes)
    return (
        memoryview(out.tobytes().replace(_PAD, b"")) if min(map(len, pieces)) < room else out.data
    )
