"""``check``: whether parameters are feasible on a log, and what groups they would give."""

from dataclasses import dataclass, field
from typing import Any, Unpack

from flag.api.parameters import Groups, Request
from flag.api.presentation import presented
from flag.api.results import SYNTHETIC_GROUPS, UNLISTED, Result, log_arguments, reading_facts
from flag.data.places import PathLike
from flag.data.readings import Reading
from flag.data.sizes import read_histogram
from flag.data.sources import Source
from flag.labelling.feasibility import explain_certainty, explain_infeasible
from flag.labelling.model import REST, Model, expected_weight
from flag.options import LogOptions
from flag.reports.summary import Block, Facts, Finding, Grid
from flag.wording import command, counted, inward, number


@dataclass(frozen=True)
class Expectation:
    """One group under the model. What rests on a probability above 1 is None."""

    alpha: float | None
    beta: float
    e_alpha: float | None
    expected_size: float
    size_sd: float | None
    p_min: float
    p_max: float
    expected_mean_profile_size: float | None


@dataclass(frozen=True, repr=False, eq=False)
class Check(Result):
    """The model on one log. With several named groups, ``beta`` and sizes are their total."""

    feasible: bool
    alpha: float | None
    alpha_fitted: bool
    beta: float
    beta_max: float
    e_alpha: float | None
    expected_size: float
    size_sd: float | None
    p_min: float
    p_max: float
    p_max_size: int
    """The profile size at which the probability is greatest."""
    population: int
    exponent: float | None
    groups: dict[str, Expectation]
    problem: str | None
    notes: list[str]
    reading: Reading
    _model: Model = field(metadata=UNLISTED)

    def notice(self) -> str:
        return SYNTHETIC_GROUPS

    def summary(self) -> list[Block]:
        rows = [
            (
                name,
                number(group.alpha),
                number(group.beta),
                number(group.e_alpha, 8),
                f"{group.expected_size:,.1f}",
                number(group.size_sd),
                f"{number(group.p_min)} to {number(group.p_max)}",
                number(group.expected_mean_profile_size, 5),
            )
            for name, group in self.groups.items()
            if self.feasible or name != REST
        ]
        header = (
            "Group",
            "alpha",
            "beta",
            "E(alpha)",
            "Expected",
            "SD",
            "Probability",
            "Mean profile",
        )
        finding = Finding("Feasible." if self.feasible else "Not feasible.")
        return [finding, Facts(self.facts()), Grid(header, rows), *self.notes]

    def page_blocks(self) -> list[Block]:
        """The command tells the problem as an error, which a page does not have."""
        finding, *rest = self.summary()
        sizes = [f"{group.expected_size:,.0f} in {name}" for name, group in self.groups.items()]
        expected = f"Of {counted(self.population, self.reading.side)}, expect {', '.join(sizes)}."
        return [finding, f"The problem: {self.problem}" if self.problem else expected, *rest]

    def facts(self) -> list[tuple[str, str]]:
        exponent = "none: all sizes are equal" if self.exponent is None else f"{self.exponent:.4f}"
        most = inward(self.beta_max, upper=True, digits=4)
        beta = "beta" if len(self.groups) == 2 else "total beta"
        return [
            *reading_facts(self.reading),
            ("Population", counted(self.population, self.reading.side)),
            ("Exponent", exponent),
            (
                "Margin",
                f"{beta} {number(self.beta)} of at most {most}; "
                f"largest probability {number(self.p_max)}, at size {self.p_max_size:,}",
            ),
        ]


@presented
def check(
    log: Source,
    *,
    alpha: float | None = None,
    beta: float | None = None,
    group: Groups | None = None,
    parameters: Any = None,
    plot: PathLike | None = None,
    figure: str | None = None,
    report: PathLike | None = None,
    **options: Unpack[LogOptions],
) -> Check:
    """Tell whether parameters are feasible on a log, and what to expect of each group.

    The parameters are those of :func:`flag.assign`. Infeasible ones raise nothing: the result has
    ``feasible`` False, and ``problem`` says what would work.
    """
    request = Request.of(alpha, beta, group, parameters)
    options = for_request(options, request)
    histogram, reading = read_histogram(log, options)
    return assess(*request.model(histogram), request, reading, log_arguments(log, options))


def for_request(options: LogOptions, request: Request) -> LogOptions:
    """Parameters calibrated on items apply to items, unless the caller says otherwise."""
    return (
        {**options, "side": "item"}
        if request.side == "item" and not options.get("side")
        else options
    )


def assess(
    model: Model, exponent: float | None, request: Request, reading: Reading, arguments: list[str]
) -> Check:
    """Describe a model. ``arguments`` name its log in any command that is suggested."""
    histogram, feasible = model.histogram, model.feasible
    only = model.groups[0] if len(model.groups) == 1 else None
    beta = sum(group.beta for group in model.groups)
    groups = {}
    for k, name in enumerate(model.names):
        group, probabilities = model.groups[k - 1] if k else None, model.probabilities[:, k]
        groups[name] = Expectation(
            alpha=group.alpha if group else None,
            beta=group.beta if group else 1 - beta,
            e_alpha=expected_weight(histogram, group.alpha) if group else None,
            expected_size=float(model.expected_sizes[k]),
            size_sd=float(model.size_sds[k]) if feasible else None,
            p_min=float(probabilities.min()),
            p_max=float(probabilities.max()),
            expected_mean_profile_size=float(model.mean_profile_sizes[k]) if feasible else None,
        )
    notes = explain_certainty(model, reading.side)
    if request.fitted:
        notes.append(
            "No --alpha was given. All sizes are equal, so alpha has no effect and 0 was used."
            if exponent is None
            else f"No --alpha was given, so alpha is the fitted exponent, {exponent:.4f}."
        )
    problem = None if feasible else explain_infeasible(model, reading.side)
    if problem and only:
        problem += (
            f" `{command('sweep', *arguments, '--beta', f'{only.beta:.12g}')}` shows the range."
        )
        problem += "\nWith no --alpha, alpha is the log's fitted exponent." * request.fitted
    named = model.probabilities[:, 1:].sum(axis=1)
    return Check(
        feasible=feasible,
        alpha=only.alpha if only else None,
        alpha_fitted=request.fitted and exponent is not None,
        beta=beta,
        beta_max=model.beta_max,
        e_alpha=groups[only.name].e_alpha if only else None,
        expected_size=beta * histogram.population,
        size_sd=groups[REST].size_sd,
        p_min=float(named.min()),
        p_max=model.peak,
        p_max_size=model.peak_size,
        population=histogram.population,
        exponent=exponent,
        groups=groups,
        problem=problem,
        notes=notes,
        reading=reading,
        _model=model,
    )
