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
_LEAST_OF_LENGTH = np.array([0, 0, *10 ** np.arange(1, 9)], dtype=np.uint32)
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
        if values.dtype != pl.Float32 and not values.cast(pl.String).str.contains(r"[.,+]").any():
            return text
        spelled = values.cast(pl.String).str.strip_chars()
        whole = _whole_scientific(spelled)
        rounded = spelled.str.contains(_ROUNDED) & whole.is_null()
        text = whole.fill_null(text.str.replace(r"^(-?\d+),0$", "${1}")).alias(text.name)
        if values.dtype == pl.Float32:
            rounded |= values.is_finite() & (values.abs() > 2**24)
        if rounded.any():
            raise DataError(
                f"ids such as {listed(spelled.filter(rounded), 2)} were stored as floats, which "
                "keep only their first digits, so different ids may have merged. "
                "Export or load the column of ids again as text."
            )
    return text


def _whole_scientific(spelled: pl.Series) -> pl.Series:
    """Whole numbers that lose no digit in their notation, as R's 1e+05; null for the rest."""
    parts = spelled.str.extract_groups(r"^-?\d(?:\.(?<digits>\d+))?e\+(?<power>\d\d)$").struct
    power, digits = parts["power"].cast(pl.Int8), parts["digits"].str.len_bytes()
    numbers = spelled.cast(pl.Float64, strict=False)
    exact = (power < 15) & (digits.is_null() | (digits >= power)) & (numbers % 1 == 0)
    return numbers.cast(pl.Int64, strict=False).cast(pl.String).set(~exact.fill_null(False), None)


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
        self._dtype = pl.Categorical(pl.Categories.random())
        self._anchor = pl.Series([""], dtype=self._dtype)  # Polars forgets unused categories
        self._lock = threading.RLock()
        # A key stands for a small whole number n, or for the category c of a text, kept as ~c.
        self._meanings, self._count = np.zeros(0, dtype=np.int64), 0
        self._numbers = _Memo(self._lock, self._new_keys)
        self._texts = _Memo(self._lock, lambda categories: self._new_keys(~categories))
        self._spellings = _Memo(self._lock, self._resolve)
        self._texts(np.array([EMPTY]))

    def encode(self, values: pl.Series) -> Keys:
        if values.dtype.is_integer() and len(values) and not values.has_nulls():
            numbers = values.to_numpy() if values.dtype not in (pl.Int128, pl.UInt128) else None
            if numbers is not None and numbers.min() >= 0 and numbers.max() < _DIRECT_LIMIT:
                return self._numbers(numbers)
        if values.dtype != pl.String:
            values = canonical_ids(values)
        values = values.fill_null("") if values.has_nulls() else values
        probe = values.head(_PROBE)
        if 4 * (probe[1:] != probe[:-1]).sum() >= len(probe) - 1:
            return self._encode_text(values)
        # Most logs keep a user's rows together.
        first = np.append(0, np.flatnonzero((values[1:] != values[:-1]).to_numpy()) + 1)
        return np.repeat(self._encode_text(values[first]), np.diff(first, append=len(values)))

    def _encode_text(self, text: pl.Series) -> Keys:
        if len(text) and text[0].isdecimal() and len(text[0]) <= 8:
            numbers = text.cast(pl.UInt32, strict=False).to_numpy()
            least = _LEAST_OF_LENGTH.take(text.str.len_bytes().to_numpy(), mode="clip")
            if ((least <= numbers) & (numbers < _DIRECT_LIMIT)).all():  # so no 007, +7 or null
                return self._numbers(numbers)
        return self._spellings(self._intern(text))

    def decode(self, keys: Keys) -> pl.Series:
        meanings = self._meanings[np.asarray(keys, dtype=np.intp)]
        numbers = pl.Series(meanings).cast(pl.String)
        if not (texts := meanings < 0).any():
            return numbers
        return self._spelled(~meanings * texts).zip_with(pl.Series(texts), numbers)

    def text_keys(self) -> Keys:
        """The keys of ids that are not known, without spelling them, to be whole numbers."""
        return np.flatnonzero(self._meanings < 0)

    def order(self, keys: Keys) -> Keys:
        """Positions that sort the keys' ids in their ``natural_order``."""
        if (meanings := self._meanings[keys]).min(initial=0) >= 0:
            return np.argsort(meanings)
        return natural_order(self.decode(keys))

    def _intern(self, text: pl.Series) -> Keys:
        return text.cast(self._dtype).to_physical().to_numpy()

    def _spelled(self, categories: Keys) -> pl.Series:
        return pl.Series(categories, dtype=pl.UInt32).cat.to(self._dtype).cast(pl.String)

    def _resolve(self, categories: Keys) -> Keys:
        """The key of each new spelling."""
        ids = self._spelled(categories)
        if not ids.str.contains(r"[^!-*/-~-]|^\d*$").any():  # already canonical, and no numbers
            return self._texts(categories)
        ids = canonical_ids(ids)
        numbers = ids.cast(pl.Int64, strict=False)
        small = (numbers.cast(pl.String) == ids) & numbers.is_between(0, _DIRECT_LIMIT - 1)
        small = small.fill_null(False)
        keys = np.empty(len(ids), dtype=np.uint32)
        keys[small.to_numpy()] = self._numbers(numbers.filter(small).to_numpy())
        keys[~small.to_numpy()] = self._texts(self._intern(ids.filter(~small)))
        return keys

    def _new_keys(self, meanings: Keys) -> Keys:
        first, self._count = self._count, self._count + len(meanings)
        self._meanings = grown(self._meanings, self._count)
        self._meanings[first : self._count] = meanings
        return np.arange(first, self._count)


class _Memo:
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
