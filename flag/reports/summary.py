"""What a result says to a person: sentences, facts and tables, and their form in a terminal."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_UNWRAPPED = 10_000


@dataclass(frozen=True)
class Finding:
    """The sentence to read first."""

    text: str


@dataclass(frozen=True)
class Facts:
    """Named values, one a line."""

    rows: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Grid:
    """A table of text. The first ``names`` columns are names, and the others figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    names: int = 1


Block = Finding | Facts | Grid | str
"""A plain string is a paragraph."""


def printable(text: str) -> str:
    """Text from a user's file with its control characters shown, not obeyed."""
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)


def show(blocks: Sequence[Block], file: IO[str], *, plain: bool = False) -> None:
    """Print a summary. No line is cut or folded, so that figures and commands can be copied."""
    terminal = False if plain else None
    console = Console(file=file, width=_UNWRAPPED, force_jupyter=False, force_terminal=terminal)
    encoding = console.encoding
    with console.capture() as capture:
        for block in filter(None, blocks):
            console.print(*_renderables(block), sep="\n")
            console.print()
    lines = (line.rstrip() for line in capture.get().rstrip().split("\n"))
    file.write("\n".join(lines).encode(encoding, "backslashreplace").decode(encoding) + "\n")
    file.flush()


def as_text(blocks: Sequence[Block]) -> str:
    file = io.StringIO()
    show(blocks, file, plain=True)  # Jupyter sets FORCE_COLOR
    return file.getvalue().rstrip()


def _renderables(block: Block) -> list[RenderableType]:
    if isinstance(block, str):
        return [_text(block)]
    if isinstance(block, Finding):
        return [_text(block.text, "bold")]
    if isinstance(block, Facts):
        table = Table.grid(padding=(0, 2))
        for name, value in block.rows:
            table.add_row(_text(name, "dim"), _text(value))
        return [table]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, name in enumerate(block.header):
        table.add_column(_text(name), justify="left" if position < block.names else "right")
    for row in block.rows:
        table.add_row(*map(_text, row))
    return [_text(block.title, "bold"), table] if block.title else [table]


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style=style)
