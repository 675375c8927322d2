"""``fit``: the profile sizes of a log, and the power law that they follow."""

import math
from dataclasses import dataclass, field
from typing import Unpack

import polars as pl

from flag.api.presentation import presented
from flag.api.results import UNLISTED, Result, reading_facts, rows_of
from flag.data.frames import Frame, like
from flag.data.places import PathLike
from flag.data.readings import Reading
from flag.data.sizes import SIZE_LIMIT, read_histogram
from flag.data.sources import Source
from flag.labelling.histogram import Histogram
from flag.labelling.power_law import PowerLaw, fit_range, fit_tail
from flag.options import LogOptions, require_whole
from flag.reports.summary import Block, Facts, Finding, Grid
from flag.wording import counted, number, p_value


@dataclass(frozen=True)
class Sizes:
    """The profile sizes in summary."""

    min: int
    lower_quartile: float
    median: float
    upper_quartile: float
    max: int
    mean: float
    distinct: int


@dataclass(frozen=True)
class Tail(PowerLaw):
    """The law of the large profiles, and the share of all profiles that it covers."""

    share: float


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Result):
    """The exponent from ``xmin`` to ``xmax``; None, with a ``reason``, if there is none."""

    population: int
    interactions: int
    sizes: Sizes
    exponent: float | None
    standard_error: float | None
    xmin: int
    xmax: int | None
    distance: float | None
    reason: str | None
    tail: Tail | None
    comparisons: Frame | None
    verdict: str | None
    reading: Reading
    histogram: Frame = field(metadata=UNLISTED)

    def summary(self) -> list[Block]:
        sizes, side = self.sizes, self.reading.side
        span = f"{self.xmin:,} and up" if self.xmax is None else f"{self.xmin:,} to {self.xmax:,}"
        finding = self.reason or (
            f"Exponent {self.exponent:.4f} (standard error {number(self.standard_error, 2)}) "
            f"on sizes {span}."
        )
        quartiles = map(number, (sizes.lower_quartile, sizes.median, sizes.upper_quartile))
        facts = [
            *reading_facts(self.reading),
            (
                "Profiles",
                f"{counted(self.population, side)}, {counted(self.interactions, 'interaction')}",
            ),
            (
                "Sizes",
                f"{sizes.min:,} to {sizes.max:,}, mean {number(sizes.mean)}, "
                f"quartiles {' / '.join(quartiles)}",
            ),
        ]
        if self.distance is not None:
            facts.append(("Distance", f"{self.distance:.3f} (Kolmogorov-Smirnov) from that law"))
        if tail := self.tail:
            error = number(tail.standard_error, 2)
            facts.append(
                (
                    "Tail",
                    f"exponent {tail.exponent:.4f} (standard error {error}) "
                    f"from size {tail.xmin:,} up: {tail.share:.1%} of {side}s",
                )
            )
        blocks: list[Block] = [Finding(finding), Facts(facts)]
        if self.comparisons is not None:
            rows = [
                (r["rival"], number(r["log_likelihood_ratio"]), p_value(r["p_value"]), r["favours"])
                for r in rows_of(self.comparisons)
            ]
            header = ("Power law against", "Log-likelihood ratio", "p", "Favours")
            blocks += [Grid(header, rows), Finding(str(self.verdict))]
        return blocks


@presented
def fit(
    log: Source,
    *,
    xmin: int | None = None,
    xmax: float | None = None,
    compare: bool = False,
    plot: PathLike | None = None,
    figure: str | None = None,
    report: PathLike | None = None,
    **options: Unpack[LogOptions],
) -> Fit:
    """Summarise a log's profile sizes, and estimate their power-law exponent.

    The estimate is the exact discrete maximum-likelihood one, on the sizes from ``xmin`` to
    ``xmax``: by default the observed range, and with ``xmax=math.inf`` unbounded. The tail fit
    beside it chooses its own lower bound. ``compare`` tests the law against three rivals.
    """
    if xmin is not None:
        require_whole("--xmin", xmin, 1, SIZE_LIMIT)
    if xmax not in (None, math.inf):
        require_whole("--xmax", xmax, xmin or 1, SIZE_LIMIT)
    histogram, reading = read_histogram(log, options)
    low = xmin or histogram.smallest
    high = histogram.largest if xmax is None else None if xmax == math.inf else int(xmax)
    law, tail = fit_range(histogram, low, high), fit_tail(histogram)
    comparisons = verdict = None
    if compare and law:
        from flag.labelling.rivals import compare_rivals, judge

        tests = compare_rivals(histogram, law)
        comparisons, verdict = like(pl.DataFrame(tests), log), judge(law, tests)
    return Fit(
        population=histogram.population,
        interactions=histogram.interactions,
        sizes=_summarise(histogram),
        exponent=law.exponent if law else None,
        standard_error=law.standard_error if law else None,
        xmin=low,
        xmax=high,
        distance=law.distance if law else None,
        reason=None if law else no_exponent(histogram, reading.side),
        tail=Tail(**vars(tail), share=tail.population / histogram.population) if tail else None,
        comparisons=comparisons,
        verdict=verdict,
        reading=reading,
        histogram=like(pl.DataFrame({"size": histogram.sizes, "count": histogram.counts}), log),
    )


def no_exponent(histogram: Histogram, side: str) -> str:
    cause = (
        f"every {side} has {counted(histogram.smallest, 'interaction')}"
        if len(histogram.sizes) == 1
        else f"fewer than two of the sizes ({histogram.smallest:,} to {histogram.largest:,}) "
        "lie between --xmin and --xmax"
    )
    return f"There is no exponent to estimate: {cause}."


def _summarise(histogram: Histogram) -> Sizes:
    lower, median, upper = map(histogram.quantile, (0.25, 0.5, 0.75))
    mean = histogram.interactions / histogram.population
    return Sizes(
        histogram.smallest, lower, median, upper, histogram.largest, mean, len(histogram.sizes)
    )
