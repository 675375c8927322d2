"""The part of ``assign`` and ``attach`` that touches rows: count them, label them, write them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
import polars as pl

from flag.api.delivery import Delivery, ExportOptions
from flag.api.label_table import LabelTable, Plan
from flag.data.exports.folders import Export
from flag.data.frames import Frame, like
from flag.data.ids import EMPTY
from flag.data.labelled import LabelledLog
from flag.data.labels import Labels
from flag.data.logs import Log
from flag.data.outputs import Outputs
from flag.data.places import PathLike
from flag.data.profiles import count_profiles
from flag.data.readings import Reading
from flag.data.tables import UNLABELLED
from flag.labelling.histogram import Histogram, Ints


@dataclass(frozen=True)
class Drawing:
    """New labels. ``members`` is the first draw's count of each group at each profile size."""

    sizes: list[list[int]]
    """Each draw's count of each group."""
    members: Ints
    unlabelled_rows: int
    labels: Callable[[], Frame]
    log: Callable[[], Frame]
    export: Export | None = None


@dataclass(frozen=True)
class Joining:
    """Saved labels on a log: each group's ids and rows there, and the ids that have no label."""

    sizes: list[int]
    rows: list[int]
    strangers: int
    examples: list[str]
    log: Callable[[], Frame]
    export: Export | None = None


class Counted(Protocol):
    @property
    def reading(self) -> Reading: ...

    @property
    def histogram(self) -> Histogram: ...


class Job(Protocol):
    """A log that has been counted, on either engine. ``draw`` or ``join`` writes the files."""

    delivery: Delivery

    @property
    def profiles(self) -> Counted: ...

    def draw(self, plan: Plan) -> Drawing: ...

    def join(self, saved: Labels) -> Joining: ...


def start_job(
    outputs: Outputs,
    log: Log,
    export: ExportOptions,
    output: PathLike | None,
    labels: PathLike | None = None,
) -> Job:
    """Claim the outputs' names, then count the log."""
    if log.table.is_distributed:
        from flag.api.spark_jobs import SparkJob

        return SparkJob(outputs, log, export, output, labels)
    return _LocalJob(Delivery(outputs, log, export, output, labels), log, output is not None)


class _LocalJob:
    def __init__(self, delivery: Delivery, log: Log, writes_log: bool) -> None:
        self.delivery, self.log = delivery, log
        self.profiles = count_profiles(log, again=writes_log)

    def draw(self, plan: Plan) -> Drawing:
        profiles, names = self.profiles, plan.model.names
        keys, ids = profiles.in_order
        table = LabelTable(plan, ids, profiles.sizes[keys])
        frames = partial(table.frames, f"{self.log.side}_id", profiles.id_dtype)
        labelled = LabelledLog(profiles, plan.column, names, keys, table.codes[plan.column])
        given = getattr(self.log.table, "rows", None)
        return Drawing(
            sizes=[np.bincount(c, minlength=len(names)).tolist() for c in table.codes.values()],
            members=table.members(plan.column),
            unlabelled_rows=labelled.unlabelled_rows,
            labels=lambda: like(pl.concat(frames()), given),
            log=labelled.collect,
            export=self.delivery.write(labelled, frames()),
        )

    def join(self, saved: Labels) -> Joining:
        profiles, vocabulary = self.profiles, self.log.vocabulary
        keys = vocabulary.encode(saved.ids)
        labelled = LabelledLog(profiles, saved.column, saved.names, keys, saved.codes)
        present = np.flatnonzero(profiles.rows)
        codes = labelled.codes_by_key[present]
        strangers = present[(codes == UNLABELLED) & (present != EMPTY)]
        examples = vocabulary.decode(strangers[vocabulary.order(strangers)[:3]])
        if (codes == UNLABELLED).all():
            raise saved.no_match(self.log.table.name, examples)
        sizes, rows = (
            np.bincount(codes + 1, weights, len(saved.names) + 1)[1:].astype(int).tolist()
            for weights in (None, profiles.rows[present])
        )
        export = self.delivery.write(labelled)
        return Joining(sizes, rows, len(strangers), examples.to_list(), labelled.collect, export)
