"""Shared by the benchmarks: whole-process timing side by side, and Markdown tables."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

FLAG = [sys.executable, "-P", "-m", "flag"]  # the installed package, not the working folder's

# A child's peak memory starts from its parent's, so a fresh small process launches each command.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def time_process(command: Sequence[object]) -> Timing:
    """Wall time and peak resident memory of one command."""
    words = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    seconds, peak = subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout.split()
    return Timing(float(seconds), int(peak) / (1e6 if sys.platform == "darwin" else 1e3))


def side_by_side(
    commands: Mapping[str, Sequence[object]],
    repeats: int,
    before: Callable[[str], object] = lambda name: None,
) -> dict[str, Timing]:
    """Run the commands in turn, several times: each one's median time and greatest memory."""
    runs: dict[str, list[Timing]] = {name: [] for name in commands}
    for _ in range(repeats):
        for name, command in commands.items():
            os.sync()  # so that no command pays for writing out the files of the last
            before(name)
            runs[name].append(time_process(command))
    return {
        name: Timing(statistics.median(t.seconds for t in times), max(t.megabytes for t in times))
        for name, times in runs.items()
    }


def time_call(function: Callable[[], object], repeats: int = 3) -> float:
    """The median wall time of a call in this process."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def movielens() -> Path | None:
    """MovieLens 1M, if FLAG_TEST_DATA names a folder that holds it."""
    folder = os.environ.get("FLAG_TEST_DATA")
    return Path(folder, "ml-1m") if folder else None


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as soon as it is measured."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
