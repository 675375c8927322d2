"""``sweep``: the feasible alphas for a share, and how far the groups part across them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Unpack

import polars as pl

from flag.api.parameters import Groups, checked, parse_groups
from flag.api.presentation import presented
from flag.api.results import SYNTHETIC_GROUPS, UNLISTED, Result, reading_facts, rows_of
from flag.data.frames import Frame, like
from flag.data.places import PathLike
from flag.data.readings import Reading
from flag.data.sizes import read_histogram
from flag.data.sources import Source
from flag.errors import InfeasibleError, UsageError
from flag.labelling.feasibility import alpha_grid, alpha_interval, describe_interval
from flag.labelling.histogram import Histogram
from flag.labelling.model import PROTECTED, REST, Group, Model
from flag.options import SWEEP_STEPS, LogOptions, require_whole
from flag.reports.summary import Block, Facts, Finding, Grid
from flag.wording import counted, listed, number

STEP_LIMIT = 1000


@dataclass(frozen=True, repr=False, eq=False)
class Sweep(Result):
    """``alpha_min`` and ``alpha_max`` are None where the interval has no end."""

    group: str
    beta: float
    alpha_min: float | None
    alpha_max: float | None
    held: list[Group]
    population: int
    rows: Frame
    reading: Reading
    _histogram: Histogram = field(metadata=UNLISTED)

    def notice(self) -> str:
        return SYNTHETIC_GROUPS

    def summary(self) -> list[Block]:
        low = -math.inf if self.alpha_min is None else self.alpha_min
        high = math.inf if self.alpha_max is None else self.alpha_max
        held = ", ".join(f"{g.name} (alpha {g.alpha:g}, beta {g.beta:g})" for g in self.held)
        facts = [
            *reading_facts(self.reading),
            ("Population", counted(self.population, self.reading.side)),
            *([("Held", held)] if held else []),
        ]
        figures = ("mean_profile_size", "rest_mean_profile_size", "ratio", "distance")
        rows = [
            (
                f"{row['alpha']:g}",
                "yes" if row["feasible"] else "no",
                f"{number(row['p_min'], 3)} to {number(row['p_max'], 3)}",
                *(number(row[name] and round(row[name], 3)) for name in figures),
            )
            for row in rows_of(self.rows)
        ]
        group, interval = self.group, describe_interval(low, high, 4)
        header = (
            "alpha",
            "Feasible",
            f"P({group})",
            f"Mean profile {group}",
            f"Mean profile {REST}",
        )
        return [
            Finding(f"For {group}, beta {self.beta:g} is reachable with {interval}."),
            Facts(facts),
            Grid((*header, "Ratio", "Distance"), rows, names=0),
            f"Distance is Kolmogorov-Smirnov's, between the expected profile sizes of {group} and "
            f"{REST}: 0 is alike, 1 is wholly apart.",
        ]


@presented
def sweep(
    log: Source,
    *,
    beta: float | None = None,
    alpha: float | Iterable[float] | None = None,
    steps: int = SWEEP_STEPS,
    group: Groups | None = None,
    vary: str | None = None,
    plot: PathLike | None = None,
    figure: str | None = None,
    report: PathLike | None = None,
    **options: Unpack[LogOptions],
) -> Sweep:
    """Find the feasible alphas for a group of share ``beta``, and tabulate the groups across them.

    The table has ``steps`` rows, or a row for each ``alpha`` given. Other groups, given as
    ``group``, are held as they are. ``vary`` names the group that varies; if it is one of
    ``group``, its share comes from there.
    """
    require_whole("--steps", steps, 2, STEP_LIMIT)
    named = {g.name: g for g in parse_groups(group)}
    name = vary or PROTECTED
    if beta is None and name not in named:
        among = f", or --vary one of {listed(named)}" if named else ""
        raise UsageError(f"give --beta, the share of the group whose alpha varies{among}.")
    varied = Group(name, 0.0, named[name].beta if beta is None else beta)
    held = [g for g in named.values() if g.name != name]
    checked([varied, *held])
    given = [] if alpha is None else list(alpha) if isinstance(alpha, Iterable) else [alpha]
    points = [replace(varied, alpha=value) for value in given]

    histogram, reading = read_histogram(log, options)
    interval = alpha_interval(histogram, varied.beta, held)
    if interval is None:
        raise InfeasibleError(
            f"no alpha lets {name} reach beta {varied.beta:g} beside the groups that are held. "
            "Lower the shares, or move the held alphas towards 0."
        )
    points = points or [
        replace(varied, alpha=value)
        for value in alpha_grid(histogram, varied.beta, interval, steps)
    ]
    rows = pl.DataFrame([_row(Model(histogram, [point, *held])) for point in points]).fill_nan(None)
    low, high = (end if math.isfinite(end) else None for end in interval)
    return Sweep(
        name,
        varied.beta,
        low,
        high,
        held,
        histogram.population,
        like(rows, log),
        reading,
        histogram,
    )


def _row(model: Model) -> dict[str, float]:
    """The first named group beside A."""
    group, feasible = model.groups[0], model.feasible
    rest, own = model.mean_profile_sizes[:2] if feasible else (math.nan, math.nan)
    return {
        "alpha": float(group.alpha),
        "feasible": feasible,
        "beta_max": model.beta_max,
        "p_min": model.probabilities[:, 1].min(),
        "p_max": model.probabilities[:, 1].max(),
        "mean_profile_size": own,
        "rest_mean_profile_size": rest,
        "ratio": own / rest,
        "distance": model.distance(group.name) if feasible else math.nan,
    }
