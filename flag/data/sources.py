"""Open any table, from a path or from memory, as the right kind of ``Table``."""

import os
import re
from collections.abc import Collection, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from flag.data import places
from flag.data.blocks import TextFile
from flag.data.delimited import AdjacencyTable, DelimitedTable
from flag.data.dialects import parse_separator
from flag.data.frames import PolarsTable, table_of
from flag.data.json_lines import JsonLinesTable
from flag.data.places import Place
from flag.data.sniffing import is_adjacency, sniff
from flag.data.tables import Table
from flag.errors import DataError, UsageError
from flag.options import ENGINES, INPUT_FORMATS, ReadOptions, require_choice
from flag.wording import listed

Source = Any
"""A path, a pandas or Polars frame, or a SciPy sparse matrix."""

_SIGNATURES = {
    b"PAR1": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"PK\3\4": "xlsx",
}
_JSON_START = re.compile(rb'(?:\W{0,4}|(?://|```).*\s+)(?:\[\s*)?\{\s*["\'}]')
_MOVIELENS_TABLES = {
    "users.dat": ("::", ["user_id", "gender", "age", "occupation", "zip"]),
    "movies.dat": ("::", ["item_id", "title", "genres"]),
    "u.user": ("|", ["user_id", "age", "gender", "occupation", "zip"]),
    "u.item": ("|", ["item_id", "title", "release_date", "video_release_date", "url"]),
}
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|citation|checksum).*|.*\.(md|pdf|html|flag\.json)", re.I
)


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def wants_spark(source: Source, options: ReadOptions) -> bool:
    """Whether a path is to be read by Spark. A frame stays with the engine that holds it."""
    require_choice("--engine", options.get("engine"), ENGINES)
    if options.get("engine") != "spark":
        if options.get("master") is not None:
            raise UsageError("--master names a Spark cluster. Give --engine spark too.")
        return False
    if not all(map(find_spec, ("pyspark", "pyarrow", "pandas"))):
        raise UsageError(
            'Spark needs the spark extra, and Java 17 or later. Run: pip install ".[spark]"'
        )
    if not is_path(source) and not table_of(source).is_distributed:
        raise UsageError("the Spark engine takes a path or a Spark DataFrame.")
    return is_path(source)


def open_table(
    source: Source, options: ReadOptions | None = None, expected: Collection[object] = ()
) -> Table:
    """Open a table that is not a log. ``expected`` holds column names that mark its header."""
    names = [str(name) for name in expected if name is not None]
    if wants_spark(source, options or {}):
        from flag.data.spark.sources import distribute

        return distribute(source, options or {}, names).log
    if not is_path(source):
        return table_of(source)
    return open_place(only_table(places.locate(source)), options or {}, names)


def data_files(folder: Place) -> list[Place]:
    return [child for child in places.children(folder) if not _NOT_DATA.fullmatch(child.name)]


def innermost(place: Place) -> Place:
    """Step into folders that hold nothing but one folder, as downloaded archives do."""
    while place.is_dir() and len(inside := data_files(place)) == 1 and inside[0].is_dir():
        if "=" in inside[0].name:
            break  # a partition of a Parquet data set
        place = inside[0]
    return place


def only_table(place: Place) -> Place:
    """The one table that a file or folder stands for."""
    place = innermost(place)
    if not place.is_dir() or _parquet_parts(place):
        return place
    inside = data_files(place)
    if len(inside) != 1:
        holds = f"holds {listed(child.name for child in inside)}" if inside else "is empty"
        remedy = "Give the path of" if isinstance(place, Path) else "Unpack it, and give"
        raise DataError(f"{place} {holds}. {remedy} the one file to read.")
    return only_table(inside[0])


def open_place(
    place: Place, options: ReadOptions, expected: Collection[str] = (), *, log: bool = False
) -> Table:
    """Open a file, or a folder of Parquet parts. Only a log may turn out an adjacency list."""
    given, name = options.get("input_format"), places.label(place)
    require_choice("--input-format", given, INPUT_FORMATS)
    if place.is_dir():
        parts = [places.seekable_path(part) for part in _parquet_parts(place)]
        partitioned = any(child.is_dir() for child in data_files(place))
        scan = pl.scan_parquet(parts, glob=False, hive_partitioning=partitioned)
        return PolarsTable(scan, name, "Parquet folder")
    start = places.first_bytes(place, 1024)
    kind = given or next((k for magic, k in _SIGNATURES.items() if start.startswith(magic)), None)
    if kind == "parquet":
        return PolarsTable(
            pl.scan_parquet(places.seekable_path(place), glob=False), name, "Parquet"
        )
    if kind == "arrow":
        path = places.seekable_path(place)
        with places.reading(name):
            whole_file = start.startswith(b"ARROW1")
            rows = pl.scan_ipc(path, glob=False) if whole_file else pl.read_ipc_stream(path)
        return PolarsTable(rows, name, "Arrow IPC")
    if kind == "xlsx":
        from flag.data.workbooks import open_workbook

        path = places.seekable_path(place)
        return open_workbook(path, name, options.get("sheet"), expected, options.get("header"))

    if start[257:262] == b"ustar":
        raise DataError(f"{name} is a tar archive. Unpack it, and give the file or folder inside.")
    file = TextFile.open(place, options.get("encoding"))
    named_json = places.extension(place.name) in (".jsonl", ".ndjson", ".json")
    if kind == "jsonl" or (not kind and (named_json or _JSON_START.match(start))):
        return JsonLinesTable(file)
    usual, names = _MOVIELENS_TABLES.get(place.name.lower(), (None, []))
    known = usual is not None and usual.encode() in start
    separator = options.get("separator") or (usual if known else None)
    separator = None if separator is None else parse_separator(separator)
    layout = sniff(file, separator, expected, options.get("header"))
    if kind == "adjacency" or (log and not kind and is_adjacency(layout, name)):
        return AdjacencyTable(file, layout)
    table = DelimitedTable(file, layout)
    if known and not table.named and len(table.columns) >= len(names):
        table.columns[: len(names)], table.named = names, True
    return table


def _parquet_parts(folder: Place) -> list[Place]:
    """The files of a Parquet data set in natural order; none if the folder is anything else."""

    def walk(place: Place) -> Iterator[Place]:
        for child in data_files(place):
            yield from walk(child) if child.is_dir() and "=" in child.name else [child]

    parts = list(walk(folder))
    stems = {re.sub(r"[\da-f-]{8,}|\d+", "", part.name) for part in parts}
    alike = len(stems) == 1 or all(part.name.startswith("part") for part in parts)
    if not alike or not all(p.is_file() and places.first_bytes(p, 4) == b"PAR1" for p in parts):
        return []
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), str(part)))
