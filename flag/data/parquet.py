"""Parquet files and folders as tables."""

from pathlib import Path

import polars as pl

from flag.data import places
from flag.data.folders import data_files, unlike_parts
from flag.data.frames import PolarsTable
from flag.data.places import Place


def open_parquet(place: Place, parts: list[Place]) -> PolarsTable:
    """A file, which is its own one part, or a folder whose parts have the same columns."""
    paths, name = list(map(places.seekable_path, parts)), places.label(place)
    partitioned = place.is_dir() and any(child.is_dir() for child in data_files(place))
    with places.reading(name):
        schemas = [pl.scan_parquet(path, glob=False).collect_schema() for path in paths]
        for part, its in zip(parts, schemas, strict=True):
            if its.keys() != schemas[0].keys():
                raise unlike_parts(parts[0], schemas[0].names(), part, its.names())
        schema = _with_far_dates(paths, schemas[0])
    rows = pl.scan_parquet(paths, glob=False, hive_partitioning=partitioned, schema=schema)
    return PolarsTable(rows, name, "Parquet folder" if place.is_dir() else "Parquet")


def _with_far_dates(paths: list[Path], schema: pl.Schema) -> dict[str, pl.DataType] | None:
    """The schema to read by, if the default would lose dates.

    Spark and Hive store times as INT96. Polars reads that in nanoseconds unless told otherwise,
    and gives every date they cannot reach, such as 9999-12-31, the largest value.
    """
    times = [name for name, dtype in schema.items() if dtype == pl.Datetime("ns", None)]
    if not times or "ARROW:schema" in pl.read_parquet_metadata(paths[0]):
        return None
    latest = pl.selectors.by_name(*times).cast(pl.Int64).max()
    found = pl.scan_parquet(paths, glob=False).select(latest).collect().row(0, named=True)
    far = {name: pl.Datetime("us") for name in times if found[name] == 2**63 - 1}
    return {**schema, **far} if far else None
