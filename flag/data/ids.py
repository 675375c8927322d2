"""Ids: their one spelling as text, and small integers that stand for them during a run."""

import threading
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flag.errors import DataError
from flag.wording import listed

Keys = NDArray[np.integer]
Number = TypeVar("Number", bound=np.integer)

EMPTY = 0
"""The key of an empty or missing id."""

_DIRECT_LIMIT = 1 << 25
_PROBE = 512
_ROUNDED = r"^-?(\d(\.\d+)?[eE]\+\d+|\d{17,}\.0+|9\d{15}\.0+)$"


def as_text(values: pl.Series) -> pl.Series:
    """Values in the spelling that identifies them; empty where missing.

    Spaces around a value, the way an accent is encoded, and the ``.0`` that a float adds to a
    whole number make no difference. Leading zeros and letter case do.
    """
    if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Duration):
        raise DataError(f"column {values.name!r} holds {values.dtype}. Choose a plain column.")
    if values.dtype.is_float():
        values = values.fill_nan(None)
    text = values.cast(pl.String).fill_null("")
    if values.dtype.is_integer() or not text.str.contains(r"[^!-\-/-~]").any():
        return text
    return text.str.strip_chars().str.normalize("NFC").str.replace(r"^(-?\d+)\.0+$", "${1}")


def canonical_ids(values: pl.Series) -> pl.Series:
    """As ``as_text``, but refuse ids that a float has rounded, since those may have merged."""
    text = as_text(values)
    if not values.dtype.is_integer():
        spelled = values.cast(pl.String).str.strip_chars()
        rounded = spelled.str.contains(_ROUNDED)
        if values.dtype == pl.Float32:
            rounded |= values.is_finite() & (values.abs() > 2**24)
        if rounded.any():
            raise DataError(
                f"ids such as {listed(spelled.filter(rounded), 2)} were stored as floats, which "
                "keep only their first digits, so different ids may have merged. "
                "Export or load that column again as text."
            )
    return text


def natural_order(ids: pl.Series) -> Keys:
    """Positions that sort ids the same way whatever their first order: 2 comes before 10."""
    numbers = ids.cast(pl.Int64, strict=False)
    keys = pl.DataFrame({"number": numbers, "text": ids})
    return keys.select(pl.arg_sort_by("number", "text", nulls_last=True)).to_series().to_numpy()


class Vocabulary:
    """Gives each id a key, the same for all its spellings. Several threads may share one.

    Tables meet by id when their id columns are encoded with the same vocabulary.
    """

    def __init__(self) -> None:
        self._categories = pl.Categories.random()
        self._dtype = pl.Categorical(self._categories)
        self._anchor = pl.Series([""], dtype=self._dtype)  # Polars forgets unused categories
        self._spellings = _Memo(lambda keys: self._intern(canonical_ids(self.decode(keys))))
        self._integers = _Memo(lambda numbers: self._intern(pl.Series(numbers).cast(pl.String)))

    def encode(self, values: pl.Series) -> Keys:
        if values.dtype.is_integer() and len(values) and not values.has_nulls():
            numbers = values.to_numpy() if values.dtype not in (pl.Int128, pl.UInt128) else None
            if numbers is not None and numbers.min() >= 0 and numbers.max() < _DIRECT_LIMIT:
                return self._integers(numbers)
        if values.dtype != pl.String:
            values = canonical_ids(values)
        probe = values.head(_PROBE)
        if 4 * (probe != probe.shift()).sum() >= len(probe):
            return self._spellings(self._intern(values))
        runs = values.rle().struct  # most logs keep a user's rows together
        return np.repeat(self._spellings(self._intern(runs["value"])), runs["len"].to_numpy())

    def decode(self, keys: Keys) -> pl.Series:
        return pl.Series(keys, dtype=pl.UInt32).cat.to(self._dtype).cast(pl.String)

    def _intern(self, text: pl.Series) -> Keys:
        return text.fill_null("").cast(self._dtype).to_physical().to_numpy()


class _Memo:
    """A function from small integers to keys, computed once for each integer."""

    def __init__(self, compute: Callable[[Keys], Keys]) -> None:
        self._compute = compute
        self._known = np.zeros(0, dtype=np.uint32)  # the key plus 1, or 0 if not yet computed
        self._lock = threading.Lock()

    def __call__(self, numbers: Keys) -> Keys:
        with self._lock:
            self._known = known = grown(self._known, int(numbers.max(initial=0)) + 1)
        found = known.take(numbers)
        if not found.all():
            first = found == 0
            first[1:] &= numbers[1:] != numbers[:-1]
            new = np.unique(numbers[first])
            keys = self._compute(new) + 1
            with self._lock:
                self._known[new] = keys
                known = self._known
            found = known.take(numbers)
        found -= 1
        return found


def grown(array: NDArray[Number], size: int) -> NDArray[Number]:
    """The array with room for at least ``size`` entries; new ones are 0."""
    if size <= len(array):
        return array
    larger = np.zeros(size + size // 2, dtype=array.dtype)
    larger[: len(array)] = array
    return larger
