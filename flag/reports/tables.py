"""A result table as CSV, Markdown or LaTeX. Names stay text there, and numbers stay numbers."""

import re
from collections.abc import Callable

import polars as pl

from flag.reports.summary import printable

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NEGATIVE = r"^-\d+(\.\d+)?$"
_MARKDOWN = re.compile(r"[\\`*\[\]|~$@:]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.")
_HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def defuse(table: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""

    def defused(text: pl.Series) -> pl.Series:
        risky = text.str.contains(_FORMULA) & ~text.str.contains(_NEGATIVE)
        return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name)

    table = table.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    table = table.with_columns(defused(column) for column in table if column.dtype == pl.String)
    return table.rename(dict(zip(table.columns, defused(pl.Series(table.columns)), strict=True)))


def as_csv(table: pl.DataFrame) -> str:
    """Every digit is kept, and what is undefined is an empty cell."""
    return defuse(table).write_csv()


def as_markdown(table: pl.DataFrame) -> str:
    """A pipe table, with figures to four decimals."""

    def escape(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", text).translate(_HTML)

    header, *rows = _cells(table, escape, str)
    rule = ["---:" if dtype.is_numeric() else "---" for dtype in table.dtypes]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def as_latex(table: pl.DataFrame) -> str:
    """A ``tabular`` that needs no package, with figures to four decimals."""

    def escape(text: str) -> str:
        return re.sub("-(?=-)", "-{}", text.translate(_LATEX))

    header, *rows = (" & ".join(row) + r" \\" for row in _cells(table, escape, "${}$".format))
    columns = "".join("r" if dtype.is_numeric() else "l" for dtype in table.dtypes)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _cells(
    table: pl.DataFrame, escape: Callable[[str], str], figure: Callable[[str], str]
) -> list[list[str]]:
    def cell(value: object) -> str:
        if value is None or value != value:
            return ""
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, int | float):
            return figure(f"{value:.4f}" if isinstance(value, float) else str(value))
        return escape(printable(" ".join(str(value).splitlines())))

    return [list(map(cell, row)) for row in (table.columns, *table.iter_rows())]
