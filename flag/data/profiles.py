"""The first pass over a log: every id's profile size, with an account of every row."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from flag.data.ids import EMPTY, Keys, Vocabulary, distinct, grown
from flag.data.logs import Log, Mask
from flag.data.names import key, usual_columns
from flag.data.tables import Batch
from flag.data.trails import Trail
from flag.errors import DataError
from flag.labelling.histogram import Histogram, Ints
from flag.options import LogOptions, Side

FILTERED = 2**32 - 1
_TOTALS = ("total", "totals", "grandtotal", "sum", "subtotal")


@dataclass(frozen=True)
class Reading:
    """How a log was read, and what became of its rows."""

    name: str
    format: str
    side: Side
    user_column: str | None
    item_column: str | None
    size_measure: str
    rows_read: int
    rows_kept: int
    removed: dict[str, int] = field(default_factory=dict)
    """The rows that each filter removed, in the order applied."""
    uncounted_rows: int = 0
    empty_id_rows: int = 0
    skipped_lines: int = 0
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Profiles:
    """Arrays indexed by the keys of the log's vocabulary."""

    log: Log
    reading: Reading
    sizes: Ints
    rows: Ints
    """Each id's rows, of those that pass every filter."""
    excluded: Mask
    """Ids outside ``--min-size`` and ``--max-size``."""
    id_dtype: pl.DataType
    trail: Trail | None

    @cached_property
    def keys(self) -> Keys:
        """The population: ids with a counted interaction that no filter removed."""
        keys = np.flatnonzero((self.sizes > 0) & ~self.excluded)
        if not len(keys):
            raise DataError(
                f"{self.reading.name} has no {self.log.side} with a counted interaction: of its "
                f"{self.reading.rows_kept:,} rows, {self.reading.empty_id_rows:,} have an empty "
                f"{self.log.id_column!r}. Check --{self.log.side} and --where."
            )
        return keys

    @cached_property
    def histogram(self) -> Histogram:
        return Histogram.of(self.sizes[self.keys])

    def in_order(self) -> tuple[Keys, pl.Series]:
        """The population's keys and ids, sorted by id."""
        keys = self.keys[self.log.vocabulary.order(self.keys)]
        return keys, self.log.vocabulary.decode(keys)


@dataclass(frozen=True)
class _Tally:
    """What one batch adds."""

    batch_rows: int
    skipped: int
    removed: list[int]
    uncounted: int
    ends: list[Keys]
    counted: list[Keys]
    dtype: pl.DataType


def count_profiles(log: Log, *, again: bool = False) -> Profiles:
    """Read the log once. Memory follows the ids, or with ``--distinct`` the distinct pairs.

    ``again`` says that a second pass will follow, which a trail makes quicker.
    """
    trail = Trail() if again and log.table.is_text else None
    others = log.vocabulary if log.undirected else Vocabulary()
    other_column, counting = log.other_column, log.counting
    paired = log.distinct or log.undirected

    def tally(batch: Batch) -> _Tally:
        kept, removed = log.select(batch.frame)
        frame = batch.frame if kept is None else batch.frame.filter(kept)
        own = keys = log.vocabulary.encode(frame[log.id_column])
        other = partners = others.encode(frame[str(other_column)]) if paired else own
        if trail:
            trail.put(batch.number, spread(keys, kept))
        if counting:
            active = counting.test(frame[counting.column])
            own, other = own[active], other[active]
        counted = [own, other] if log.undirected else [own]
        if log.distinct:
            pairs = zip(counted, [other, own], strict=False)
            counted = [distinct((a.astype(np.int64) << 32 | b)[b != EMPTY]) for a, b in pairs]
        ends = [keys, partners] if log.undirected else [keys]
        uncounted = len(keys) - len(own)
        dtype = pl.String() if log.table.is_text else frame[log.id_column].dtype
        return _Tally(len(batch.frame), batch.skipped, removed, uncounted, ends, counted, dtype)

    columns = [*log.selection_columns, *([str(other_column)] if paired else [])]
    columns += [counting.column] if counting else []
    rows, sizes = np.zeros(1, dtype=np.int64), np.zeros(1, dtype=np.int64)
    totals, pairs, merged = np.zeros(3 + len(log.filters), dtype=np.int64), list[Keys](), 1 << 22
    plain = not (paired or counting)
    for part in log.table.map(columns, tally, "Counting", integers=True):
        totals += [part.batch_rows, part.skipped, part.uncounted, *part.removed]
        rows = grown(rows, max(int(end.max(initial=0)) for end in part.ends) + 1)
        np.add.at(rows, part.ends[0], 1)
        if log.distinct:
            pairs += part.counted
            if sum(map(len, pairs)) > 2 * merged:
                pairs = [distinct(np.concatenate(pairs))]
                merged = max(merged, len(pairs[0]))
        elif not plain:
            sizes = grown(sizes, len(rows))
            for keys in part.counted:
                np.add.at(sizes, keys, 1)
    if log.distinct:
        sizes = np.bincount(distinct(np.concatenate(pairs)) >> 32, minlength=len(rows))
    sizes = rows.copy() if plain else sizes[: len(rows)]
    sizes[EMPTY] = 0
    rows_read, skipped, uncounted, *by_filter = totals.tolist()
    removed: dict[str, int] = {}
    for row_filter, count in zip(log.filters, by_filter, strict=True):
        removed.setdefault(f"--where {row_filter.text}", count)
    _refuse_summary_rows(log, rows)
    rows, excluded = _apply_size_limits(log, rows, sizes, removed)

    user, item = (log.id_column, other_column)[:: 1 if log.side == "user" else -1]
    measure = f"distinct {'items' if log.side == 'user' else 'users'}" if log.distinct else "rows"
    notes = list(log.notes)
    if counting and uncounted:
        notes.append(f"{uncounted:,} of the rows count toward no profile ({counting.text}).")
    reading = Reading(
        name=log.table.name,
        format=", ".join(filter(None, [log.dataset.family, log.table.kind])),
        side=log.side,
        user_column=user,
        item_column=item,
        size_measure=measure + (", at both ends of each edge" if log.undirected else ""),
        rows_read=rows_read,
        rows_kept=int(rows.sum()),
        removed=removed,
        uncounted_rows=uncounted,
        empty_id_rows=int(rows[EMPTY]),
        skipped_lines=skipped,
        notes=notes,
    )
    refuse_empty(reading)
    return Profiles(log, reading, sizes, rows, excluded, part.dtype, trail)


def spread(keys: Keys, kept: Mask | None) -> Keys:
    """The keys of the rows that were kept, among all rows; FILTERED for the others."""
    if kept is None:
        return keys
    every = np.full(len(kept), FILTERED, dtype=np.uint32)
    every[kept] = keys
    return every


def outside_limits(options: LogOptions, sizes: Ints) -> dict[str, Mask]:
    least, most = options.get("min_size"), options.get("max_size")
    outside = {} if least is None else {f"--min-size {least}": sizes < least}
    return outside if most is None else outside | {f"--max-size {most}": sizes > most}


def _apply_size_limits(
    log: Log, rows: Ints, sizes: Ints, removed: dict[str, int]
) -> tuple[Ints, Mask]:
    """Sizes are those before the limits. A row goes with its id, and an edge with its first end."""
    excluded = np.zeros(len(rows), dtype=bool)
    for option, outside in outside_limits(log.options, sizes).items():
        outside[EMPTY] = False
        removed[option] = int(rows[outside].sum())
        excluded |= outside
    return np.where(excluded, 0, rows), excluded


def refuse_empty(reading: Reading) -> None:
    if not reading.rows_read:
        raise DataError(f"{reading.name} has a header but no rows. Check the step that wrote it.")
    if not reading.rows_kept:
        account = "; ".join(f"{text} removed {n:,}" for text, n in reading.removed.items())
        raise DataError(
            f"no row of {reading.name} is left: {account}. Loosen the filters; values are matched "
            "in their exact letter case."
        )


def _refuse_summary_rows(log: Log, rows: Ints) -> None:
    """A totals row, a row of units or a repeated header would pass for one more profile."""
    keys = np.flatnonzero(rows[1:]) + 1
    ids = log.vocabulary.decode(keys[~log.vocabulary.is_number(keys)])
    words = ids.filter(~ids.str.contains(r"\d"))
    if 0 < len(words) < min(len(keys), 4):
        for word in words:
            heading = key(word) == key(log.id_column) or usual_columns([word], log.side) == [word]
            if key(word) in _TOTALS or (heading and len(word) > 1) or word[0] + word[-1] in "[]()":
                raise DataError(
                    f"{log.table.name} has the {log.side} id {word!r} among numbered ones: it "
                    "looks like a totals row, a row of units or a repeated header. Delete that "
                    f"row, or give --where '{log.id_column}!={word}'."
                )
