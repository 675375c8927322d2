"""A Spark DataFrame as a table, and the way to run Polars code on its executors."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl
import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.types import DataType, StructType

from flag.data.ids import as_text, canonical_ids
from flag.data.tables import Loaders, Table, Wanted
from flag.errors import DataError, UsageError


def refuse(option: str, remedy: str = "Leave it out, or use the local engine.") -> UsageError:
    return UsageError(f"{option} is not available on Spark. {remedy}")


def column(name: str) -> Column:
    """A column by its exact name, dots and all."""
    return functions.col("`" + name.replace("`", "``") + "`")


class SparkTable(Table):
    """Rows that stay on the executors."""

    is_distributed = True

    def __init__(self, rows: DataFrame, name: str = "the frame", kind: str = "Spark") -> None:
        self.rows = rows
        found = [leaf for f in rows.schema for leaf in _leaves(f.name, column(f.name), f.dataType)]
        self._values = [value for _, value in found]
        super().__init__(name, kind, [name for name, _ in found])
        self._first_names = list(self.columns)

    def loaders(self, wanted: Wanted) -> Loaders:
        raise refuse("this command", "Spark serves fit, check, sweep, assign, attach and evaluate.")

    def value(self, name: str) -> Column:
        return self._values[self.columns.index(name)]

    def ids(self, name: str) -> Column:
        """A column of ids in their one spelling; empty where missing."""
        return computed(canonical_ids, "string", self.value(name))

    def text(self, name: str) -> Column:
        return computed(as_text, "string", self.value(name))

    def whole(self) -> list[Column]:
        """Every column, under the name that it was given if the file had no header."""
        if self.columns == self._first_names:
            return [column(name) for name in self.rows.columns]
        return [self.value(name).alias(name) for name in self.columns]


def computed(function: Callable[..., Any], dtype: str, *columns: Column) -> Column:
    """A function from Polars series to one series or array, run on the executors."""
    arrow_type = {"string": pa.string(), "boolean": pa.bool_()}[dtype]

    def apply(*arrays: pa.Array) -> pa.Array:
        return pl.Series(function(*map(pl.Series, arrays))).to_arrow().cast(arrow_type)

    result: Column = functions.arrow_udf(apply, dtype)(*columns)  # type: ignore[attr-defined]
    return result


def transformed(
    rows: DataFrame, function: Callable[[pl.DataFrame], pl.DataFrame], schema: StructType
) -> DataFrame:
    """A function from one Polars frame to another, run on each batch on the executors."""
    from pyspark.sql.pandas.types import to_arrow_schema

    arrow_schema = to_arrow_schema(schema)

    def apply(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            if batch.num_rows:
                yield from function(pl.DataFrame(batch)).to_arrow().cast(arrow_schema).to_batches()

    return rows.mapInArrow(apply, schema)


def collect(rows: DataFrame) -> pl.DataFrame:
    """Bring a small table to the driver."""
    with running():
        return pl.DataFrame(rows.toArrow())


@contextmanager
def running() -> Iterator[None]:
    """Give an executor's error its own message back, and any other failure one line."""
    try:
        yield
    except (PySparkException, Py4JError) as error:
        own = re.search(r"flag\.errors\.\w+: (.*)", str(error))
        cause = re.search(r"(?:Exception|Error): (.*)|(\[[A-Z_.]+\].*)", str(error))
        failure = (cause[0] if cause else str(error)).rstrip(".")
        remedy = "Check the input, --master, and that Java 17 or later is installed."
        raise DataError(own[1] if own else f"Spark failed: {failure}. {remedy}") from error


def _leaves(name: str, value: Column, dtype: DataType) -> list[tuple[str, Column]]:
    if not isinstance(dtype, StructType):
        return [(name, value)]
    return [leaf for f in dtype for leaf in _leaves(f"{name}.{f.name}", value[f.name], f.dataType)]
