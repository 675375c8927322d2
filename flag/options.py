"""Defaults and choices, written once for the command line and Python. Loads no numeric library."""

from collections.abc import Collection, Sequence
from numbers import Integral
from typing import Literal, TypedDict

from flag.errors import UsageError

SEED = 0
DRAWS = 1
COLUMN = "flag_group"
CONFIDENCE = 0.95
SWEEP_STEPS = 9

Side = Literal["user", "item"]
SIDES: tuple[Side, Side] = ("user", "item")
ENGINES = ("local", "spark")
INPUT_FORMATS = ("table", "adjacency", "sizes", "jsonl", "parquet", "arrow", "xlsx")


class ReadOptions(TypedDict, total=False):
    """How a file is read. Each is worked out from the file when left out."""

    input_format: str | None
    separator: str | None
    encoding: str | None
    header: bool | None
    sheet: str | None
    engine: str | None
    master: str | None


class LogOptions(ReadOptions, total=False):
    """How a log is read, filtered and counted."""

    user: str | int | None
    item: str | int | None
    side: Side | None
    distinct: bool
    undirected: bool
    where: str | Sequence[str] | None
    min_size: int | None
    max_size: int | None


def require_whole(name: str, value: object, least: int, most: int | None = None) -> None:
    """Refuse an option that is not a whole number in its range."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    number = int(value) if isinstance(value, Integral) else least
    if not whole or number < least or (most is not None and number > most):
        bounds = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise UsageError(f"{name} must be a whole number {bounds}, not {value!r}.")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse an option that is given and is none of its choices."""
    if value is not None and value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}; not {value!r}.")


def require_known(given: Collection[str], known: Collection[str], purpose: str) -> None:
    """Refuse a keyword that is none of the options for a purpose, such as "reading a log"."""
    if unknown := sorted(set(given) - set(known)):
        raise UsageError(
            f"unknown option {', '.join(map(repr, unknown))}. "
            f"The options for {purpose} are {', '.join(map(repr, sorted(known)))}."
        )
