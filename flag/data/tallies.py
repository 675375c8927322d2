"""The distinct rows of a frame, and how often each occurs."""

import math

import numpy as np
import polars as pl
from numpy.typing import NDArray

_MOST_BINS = 1 << 16


def tally(frame: pl.DataFrame, *, traced: bool) -> tuple[pl.DataFrame, NDArray[np.int64]]:
    """The distinct rows with their ``count``; and if ``traced``, which of them each row is."""
    which = np.zeros(len(frame) * traced, dtype=np.int64)
    if shape := _bins(frame):
        bins = np.zeros(len(frame), dtype=np.int64)
        for column, size in zip(frame, shape, strict=True):
            bins *= size
            bins += column.to_numpy()
        counts = np.bincount(bins)
        values = zip(frame, np.unravel_index(np.flatnonzero(counts), shape), strict=True)
        cells = pl.DataFrame([pl.Series(c.name, v).cast(c.dtype) for c, v in values])
        which = ((counts > 0).cumsum() - 1).take(bins) if traced else which
        return cells.with_columns(count=counts[counts > 0]), which
    count = pl.len().cast(pl.Int64)
    if not traced:
        return frame.group_by(frame.columns).agg(count=count), which
    cells = frame.with_row_index("row").group_by(frame.columns).agg("row", count=count)
    rows = cells.drop_in_place("row").explode(empty_as_null=False).to_numpy()
    which[rows] = np.repeat(np.arange(len(cells)), cells["count"].to_numpy())
    return cells, which


def _bins(frame: pl.DataFrame) -> list[int] | None:
    """Each column's range, if all hold codes from 0 so few that each combination can have a bin."""
    codes = pl.Boolean, pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32
    if frame.is_empty() or any(c.dtype not in codes or c.has_nulls() for c in frame):
        return None
    arrays = [column.to_numpy() for column in frame]
    shape = [int(array.max()) + 1 for array in arrays]
    fits = math.prod(shape) <= _MOST_BINS and all(array.min() >= 0 for array in arrays)
    return shape if fits else None
