"""One block of a delimited file: checked, split into cells, or copied with one more cell.

Rows are checked here because Polars, asked for some columns only, accepts a line with too few
or too many cells, and can lose the rows between two stray quotes.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from flag.data.cells import Offsets, integer_cells, text_cells
from flag.data.dialects import Dialect, Marked
from flag.data.scanning import Positions, as_array, positions, replaced
from flag.data.splicing import splice
from flag.data.tables import Codes
from flag.errors import DataError
from flag.wording import counted, listed

_FEW_COLUMNS = 3
"""Up to so many are cut out of a block sooner than Polars parses it."""


def split_rows(marked: Marked) -> pl.Series:
    text = pl.Series([marked.data.decode()])
    return text.str.split(marked.end.decode()).explode().head(-1)


def tidy(
    marked: Marked,
    width: int,
    name: str,
    first_line: Callable[[], int] | None,
    header: bytes | None,
) -> tuple[Marked, int]:
    """Drop and count empty rows, comments and repeats of the header.

    A row of the wrong width is an error, but a line that starts with ``#`` is a comment if it is
    one, or if a space follows. Otherwise it is a row whose first cell starts with ``#``.
    """
    rows, separator = split_rows(marked), marked.separator.decode()
    widths = rows.str.count_matches(separator, literal=True) + 1
    empty = rows.str.strip_chars(" \t\r" + separator) == ""
    comment = rows.str.starts_with("#") & (
        (widths != width) | rows.str.contains("^#+ ") | (width == 1)
    )
    kept = ~(empty | comment | (rows == (header or b"").decode()))
    ragged = (kept & (widths != width)).arg_true()
    if len(ragged):
        first = ragged[0]
        above = first + int(rows.head(first).str.count_matches("\n", literal=True).sum())
        line = f"line {first_line() + above:,}" if first_line else "a line"
        raise DataError(
            f"{name}, {line} has {counted(widths[first], 'cell')} where the table has "
            f"{width}: {listed(rows[first].split(separator), 8)}. Mend that line, and put quotes "
            "round any cell that holds the separator. If the layout was misjudged, give "
            "--separator, or --input-format adjacency for lines of `user item item ...`."
        )
    text = (rows.filter(kept) + marked.end.decode()).str.join("").item()
    return replace(marked, data=text.encode()), len(rows) - int(kept.sum())


def unquote(cell: pl.Expr) -> pl.Expr:
    inner = cell.str.strip_chars(" ").str.slice(1).str.head(-1)
    quoted = cell.str.contains(r'^ *"(?:[^"]|"")*" *$')
    return pl.when(quoted).then(inner.str.replace_all('""', '"', literal=True)).otherwise(cell)


class _Edges(NamedTuple):
    """Where each cell ends, where each row would if all were regular, and the number of rows."""

    cells: Positions
    ends: Offsets
    rows: int


class Records:
    """The rows of a block. Unless they are known to be tidy, ask ``is_regular`` first."""

    def __init__(self, marked: Marked, dialect: Dialect, width: int) -> None:
        self.marked, self.dialect, self.width = marked, dialect, width
        self._bytes = as_array(marked.data)
        self._quoted = dialect.quoting and marked.holds(b'"')
        # Not a cached_property: in Python 3.11 all instances share its lock, so threads queue.
        self._found: _Edges | None = None

    def _edges(self) -> _Edges:
        if self._found is None:
            edges = self._bytes == self.marked.end[0]
            rows = int(np.count_nonzero(edges))
            edges |= self._bytes == self.marked.separator[0]
            cells = positions(edges)
            self._found = _Edges(cells, cells[self.width - 1 :: self.width].astype(np.intp), rows)
        return self._found

    def is_regular(self, header: bytes | None) -> bool:
        """Whether every row is as wide as the table, and none could be one that ``tidy`` drops."""
        data, (cells, ends, rows) = self._bytes, self._edges()
        if len(cells) != self.width * rows or (data.take(ends) != self.marked.end[0]).any():
            return False
        first = np.append(data[:1], data[1:].take(ends[:-1]))
        odd = (first <= ord(" ")) | (first == ord("#")) | (first == self.marked.separator[0])
        if header and (data.take(ends[first == header[0]] - 1) == header[-1]).any():
            return not odd.any() and header + self.marked.end not in self.marked.data
        return not odd.any()

    def integers(self, column: int) -> pl.Series | None:
        """A column as integers, if every cell is the plain spelling of a small one."""
        return integer_cells(self.marked.data, *self._unwrapped(*self._spans(column)))

    def cells(self, columns: Sequence[int]) -> list[pl.Series]:
        """Columns as text. An empty cell is null."""
        data, separator, end = self.marked.data, self.marked.separator, self.marked.end
        if len(columns) <= _FEW_COLUMNS:
            return [self._column(k).alias(str(k)) for k in columns]
        # Without a header, Polars may take the first cell for a compression or byte-order mark.
        header = separator.join(b"%d" % k for k in range(self.width)) + end
        frame = pl.read_csv(
            header + data,
            columns=list(map(str, columns)),
            separator=separator.decode(),
            eol_char=end.decode(),
            quote_char=None,
            infer_schema=False,
        )
        quoted = [column.name for column in frame if self._has_quotes(column)]
        frame = frame.with_columns(unquote(pl.col(name)).alias(name) for name in quoted)
        return [frame[str(k)] for k in columns]

    def _column(self, column: int) -> pl.Series:
        cells = text_cells(self.marked.data, *self._unwrapped(*self._spans(column)))
        if not self._has_quotes(cells):
            return cells
        written = text_cells(self.marked.data, *self._spans(column))
        return pl.select(unquote(pl.lit(written))).to_series()

    def _has_quotes(self, cells: pl.Series) -> bool:
        return self._quoted and cells.str.contains('"', literal=True).any()

    def _unwrapped(self, starts: Offsets, lengths: Offsets) -> tuple[Offsets, Offsets]:
        """Spans without the quotes at their two ends, which is enough if they hold no others."""
        if not self._quoted:
            return starts, lengths
        wrapped = (self._bytes.take(starts) == ord('"')) & (lengths > 2)
        wrapped &= self._bytes.take(starts + lengths - 1) == ord('"')
        return starts + wrapped, lengths - 2 * wrapped

    def _spans(self, column: int) -> tuple[Offsets, Offsets]:
        """Where a column's cells start, and their lengths."""
        cells, ends, rows = self._edges()
        starts = np.zeros(rows, dtype=np.intp)
        if column:
            np.add(cells[column - 1 :: self.width], 1, out=starts)
        else:
            np.add(ends[:-1], 1, out=starts[1:])
        lengths = cells[column :: self.width] - starts
        if self.marked.holds(b"\r"):  # left by `paste` on CRLF files; Polars drops it too
            lengths -= (self._bytes.take(starts + lengths - 1) == ord("\r")) & (lengths > 0)
        return starts, lengths

    def appended(self, column: str, names: Sequence[str], codes: Codes) -> memoryview:
        """The rows as they were, each with its label as a last cell; removed rows are left out."""
        data, gap = self.marked.data, self.dialect.separator.encode()
        ends = positions(self._bytes == self.marked.end[0])
        if self.marked.separator != gap:
            data = replaced(data, self.marked.separator, gap)
            growth = (self.width - 1) * (len(gap) - 1)
            ends = ends + np.arange(1, len(ends) + 1, dtype=ends.dtype) * growth
        tails = [gap + self.dialect.quote(name) for name in [*names, ""]]
        return splice(data, ends, tails, codes, self.dialect.newline)

    def separated_by(self, separator: str) -> "Records | None":
        """The same cells in a plain file with another separator, unless one would need quotes."""
        marked, new = self.marked, separator.encode()
        clash = new != marked.separator and new in marked.data
        if clash or marked.holds(b'"') or marked.holds(b"\r"):
            return None
        return Records(self.marked, Dialect(separator, b"\n"), self.width)
