"""Files on Spark: read by the executors, and written as folders of parts."""

import os
import re
import sys
import warnings
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import polars as pl
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StringType, StructField, StructType

from flag.data import places
from flag.data.datasets import Dataset, open_dataset
from flag.data.delimited import DelimitedTable
from flag.data.places import PathLike
from flag.data.records import Records, tidy
from flag.data.sources import data_files
from flag.data.spark.frames import SparkTable, refuse, running, transformed
from flag.errors import DataError
from flag.options import ReadOptions

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def is_remote(path: PathLike) -> bool:
    return "://" in os.fspath(path)


def distribute(source: PathLike, options: ReadOptions, expected: Collection[str]) -> Dataset:
    """Open a path on Spark. The driver looks at a local file's first rows to learn its layout."""
    if is_remote(source):
        with running():
            rows = _session(options).read.parquet(os.fspath(source))
        return open_dataset(rows, {}, expected)
    if source == places.STANDARD_STREAM:
        raise refuse("standard input", "Give a path.")
    given = Path(source).expanduser()
    parts = [p for p in data_files(given) if p.name.startswith("part-")] if given.is_dir() else []
    local = options.copy()
    local["engine"] = local["master"] = None
    dataset = open_dataset(parts[0] if parts else given, local, expected)
    table, place = dataset.log, given if parts else dataset.place
    if not isinstance(place, Path) or place.suffix.lower() == ".xz":
        raise refuse("an archive", "Unpack it.")
    path = re.sub(r"[][{}*?\\]", r"\\\g<0>", f"file://{place.resolve()}")
    with running():
        if isinstance(table, DelimitedTable):
            rows = _parse(_session(options).read.text(path), table)
        elif table.kind.startswith("Parquet"):
            rows = _session(options).read.parquet(path)
        else:
            raise refuse(f"this input format ({table.kind})", "Give Parquet or delimited text.")
    remote = SparkTable(rows, str(place), f"{table.kind}, on Spark")
    remote.named, remote.notes = table.named, table.notes
    remote.list_separators = table.list_separators
    return replace(dataset, log=remote, place=place)


def check_target(target: PathLike) -> None:
    """Refuse, before any work, a name that Spark cannot write or that is taken."""
    if Path(target).suffix.lower() not in (".parquet", *_SEPARATORS):
        raise refuse(f"the output {target}", "Name a folder that ends in .parquet, .csv or .tsv.")
    if not is_remote(target) and Path(target).expanduser().exists():
        raise DataError(f"{target} exists, and Spark replaces nothing. Choose a new name.")


def write_parts(rows: DataFrame, target: PathLike) -> None:
    path = os.fspath(target)
    path = path if is_remote(path) else f"file://{Path(path).expanduser().resolve()}"
    with running():
        if separator := _SEPARATORS.get(Path(target).suffix.lower()):
            untrimmed = {"ignoreLeadingWhiteSpace": False, "ignoreTrailingWhiteSpace": False}
            rows.write.options(**untrimmed).csv(path, sep=separator, header=True, escape='"')
        else:
            rows.write.parquet(path)


def _session(options: ReadOptions) -> SparkSession:
    if session := SparkSession.getActiveSession():
        return session
    # Rows travel as Arrow, and pandas never sees them.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    builder = SparkSession.builder.appName("flag").config("spark.log.level", "OFF")
    if (master := options.get("master")) is not None:
        builder = builder.master(master)
    if "PYSPARK_GATEWAY_PORT" not in os.environ:  # spark-submit has chosen a Python already
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    return builder.getOrCreate()


def _parse(lines: DataFrame, table: DelimitedTable) -> DataFrame:
    """Spark splits the file into lines; the checks and the cells are the local reader's."""
    if not table.file.encoding.startswith("utf-8"):
        raise refuse(f"--encoding {table.file.encoding}", "Save the file as UTF-8.")
    names, name, above = list(table.columns), table.name, table.lines_above()
    dialect = replace(table.dialect, newline=b"\n")

    def cells(batch: pl.DataFrame) -> pl.DataFrame:
        try:
            text = batch.to_series().cast(pl.String)
        except pl.exceptions.PolarsError:
            raise DataError(f"{name} has a line that is not UTF-8. Save it as UTF-8.") from None
        data = (text.filter(~text.is_in(above)) + "\n").str.join("").item().encode()
        marked, _ = tidy(dialect.mark(data), len(names), name, None, None)
        return pl.DataFrame(
            dict(
                zip(
                    names,
                    Records(marked, dialect, len(names)).cells(range(len(names))),
                    strict=True,
                )
            )
        )

    schema = StructType([StructField(column, StringType()) for column in names])
    return transformed(lines.select(lines["value"].cast("binary")), cells, schema)
