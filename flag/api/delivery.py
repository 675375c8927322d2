"""The files that ``assign`` and ``attach`` write: the labelled log, the labels, the run record."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from flag.api.results import plain
from flag.data.documents import RUN_RECORD, record_path, write_document
from flag.data.labelled import LabelledLog
from flag.data.logs import Log
from flag.data.outputs import Outputs, is_stream
from flag.data.places import PathLike
from flag.data.writers import output_format, write_frames, write_log

SYNTHETIC = (
    "These labels are synthetic. FLAG drew them at random from profile sizes; they are not, and "
    "do not estimate, anyone's real attribute."
)


class Delivery:
    """Names are claimed on creation, before the log is counted. ``write`` fills the files."""

    def __init__(
        self, outputs: Outputs, log: Log, output: PathLike | None, labels: PathLike | None = None
    ) -> None:
        self._outputs, self._log = outputs, log
        targets = {"log": output, "labels": labels}
        self.files = {role: os.fspath(path) for role, path in targets.items() if path is not None}
        for role, path in self.files.items():
            outputs.reserve(path)
            output_format(path, log if role == "log" else None)
        if beside := [path for path in self.files.values() if not is_stream(path)]:
            self.files["record"] = str(record_path(beside[0]))
            outputs.reserve(self.files["record"])

    def write(self, labelled: LabelledLog, labels: Iterable[pl.DataFrame] = ()) -> None:
        if "labels" in self.files:
            write_frames(self._outputs, self.files["labels"], labels)
        if "log" in self.files:
            write_log(self._outputs, self.files["log"], labelled)

    def record(self, verb: str, result: Mapping[str, Any], *, synthetic: bool) -> None:
        """Write the run record: the result, the reading options, and what the labels are."""
        if "record" in self.files:
            content = {
                "command": verb,
                "synthetic": synthetic or None,  # labels from elsewhere may be either
                "statement": SYNTHETIC if synthetic else None,
                **result,
                "options": plain(self._log.options),
            }
            write_document(self._outputs, self.files["record"], RUN_RECORD, content)


def written_facts(files: Mapping[str, str]) -> list[tuple[str, str]]:
    names = {"log": "Labelled log", "labels": "Labels", "record": "Run record"}
    return [
        (names[role], "standard output" if path == "-" else path) for role, path in files.items()
    ]
