"""One block of a delimited file: checked, split into cells, or copied with one more cell.

Rows are checked here because Polars, asked for some columns only, accepts a line with too few
or too many cells, and can lose the rows between two stray quotes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from flag.data.dialects import Dialect, Marked, all_bytes_but
from flag.data.tables import REMOVED, Codes
from flag.errors import DataError
from flag.wording import counted, listed

_PAD = b"\xff"  # never part of UTF-8


def is_regular(marked: Marked, width: int) -> bool:
    """Whether every row has ``width`` cells and none could be empty or a comment."""
    data, separator, end = marked.data, marked.separator, marked.end
    skeleton = data.translate(None, all_bytes_but(separator + end))
    if skeleton != (separator * (width - 1) + end) * (len(skeleton) // width):
        return False
    array = np.frombuffer(data, np.uint8)
    odd = (array <= ord(" ")) | (array == separator[0]) | (array == ord("#"))
    return not (odd[:1].any() or (odd[1:] & (array[:-1] == end[0])).any())


def split_rows(marked: Marked) -> pl.Series:
    text = pl.Series([marked.data.decode()])
    return text.str.split(marked.end.decode()).explode().head(-1)


def tidy(marked: Marked, width: int, name: str, line: int) -> tuple[Marked, int]:
    """Drop empty rows and comments, and count them. Refuse a row of the wrong width.

    A line that starts with ``#`` is a comment if a space follows, or if it is not as wide as the
    table. Otherwise it is a row whose first cell starts with ``#``.
    """
    rows, separator = split_rows(marked), marked.separator.decode()
    widths = rows.str.count_matches(separator, literal=True) + 1
    empty = rows.str.strip_chars(" \t\r" + separator) == ""
    comment = rows.str.starts_with("#") & (
        (widths != width) | rows.str.contains("^#+ ") | (width == 1)
    )
    kept = ~(empty | comment)
    ragged = (kept & (widths != width)).arg_true()
    if len(ragged):
        first = ragged[0]
        line += first + int(rows.head(first).str.count_matches("\n", literal=True).sum())
        raise DataError(
            f"{name}, line {line:,} has {counted(widths[first], 'cell')} where the table has "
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


@dataclass(frozen=True)
class Records:
    """Rows that all have the table's width."""

    marked: Marked
    dialect: Dialect

    def cells(self, names: Sequence[str], wanted: Sequence[str]) -> pl.DataFrame:
        """The wanted columns as text. An empty cell is null."""
        data, separator, end = self.marked.data, self.marked.separator, self.marked.end
        # The header keeps Polars from taking the first cell for a compression or byte-order mark.
        header = separator.join(b"%d" % k for k in range(len(names))) + end
        frame = pl.read_csv(
            header + data,
            columns=[str(names.index(name)) for name in wanted],
            separator=separator.decode(),
            eol_char=end.decode(),
            quote_char=None,
            infer_schema=False,
        )
        frame.columns = [names[int(position)] for position in frame.columns]
        if self.dialect.quoting and b'"' in data:
            quoted = [c.name for c in frame if c.str.contains('"', literal=True).any()]
            frame = frame.with_columns(unquote(pl.col(name)).alias(name) for name in quoted)
        return frame

    def appended(self, column: str, names: Sequence[str], codes: Codes) -> bytearray:
        """The rows as they were, each with its label as a last cell; removed rows are left out."""
        data, separator, end = self.marked.data, self.marked.separator, self.marked.end
        kept = codes != REMOVED
        if not kept.all():
            array = np.frombuffer(data, np.uint8)
            lengths = np.diff(np.flatnonzero(array == end[0]), prepend=-1)
            data, codes = array[np.repeat(kept, lengths)].tobytes(), codes[kept]
        cells = [self.dialect.quote(name) for name in [*names, ""]]  # code -1 is the empty cell
        room = max(map(len, cells))
        padded = np.frombuffer(b"".join(cell.ljust(room, _PAD) for cell in cells), np.uint8)
        gap = self.dialect.separator.encode()
        if separator != gap:
            data = data.replace(separator, gap)
        out = bytearray(data).replace(end, gap + _PAD * room + self.dialect.newline)
        array = np.frombuffer(out, np.uint8)
        array[np.flatnonzero(array == _PAD[0])] = padded.reshape(-1, room).take(codes, 0).ravel()
        return out.replace(_PAD, b"") if _PAD in out else out
