"""``calibrate``: the alpha and beta of a real attribute, and whether it follows FLAG's form."""

import os
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, Unpack

import numpy as np
import polars as pl

from flag.api.results import Result, log_arguments, reading_facts, rows_of
from flag.data.attributes import Values, find_attribute, read_values
from flag.data.documents import PARAMETERS, write_document
from flag.data.frames import Frame, like
from flag.data.ids import as_text, natural_order
from flag.data.logs import Log
from flag.data.outputs import Outputs
from flag.data.places import PathLike
from flag.data.profiles import Profiles, Reading, count_profiles
from flag.data.sources import Source
from flag.errors import DataError, UsageError
from flag.labelling.calibration import LEVEL, Calibrated, Estimate, fit_attribute, is_separated
from flag.labelling.histogram import Histogram, Ints
from flag.labelling.model import Group, Model
from flag.options import CONFIDENCE, LogOptions
from flag.reports.summary import Block, Facts, Finding, Grid
from flag.wording import command, counted, inward, listed, number, p_value

VALUE_LIMIT = 50


@dataclass(frozen=True)
class Value(Estimate):
    """One value's estimate, with the goodness of fit of the model that it belongs to."""

    group: str
    """The name of the synthetic group that takes these parameters."""
    fit_statistic: float | None
    fit_degrees_of_freedom: int | None
    fit_p_value: float | None


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Result):
    """Estimates by value. ``follows_form`` is None where there is too little data to test it."""

    column: str
    population: int
    missing: int
    conflicting: int
    rest: str | None
    """The value that plays A's part; None where all the other values do together."""
    joint: bool
    """False for the members of a list, which overlap, and so are fitted one at a time."""
    confidence: float
    groups: dict[str, Value]
    undefined: dict[str, str]
    likelihood_ratio: float | None
    p_value: float | None
    follows_form: bool | None
    verdict: str
    bands: Frame
    command: str | None
    saved: str | None
    reading: Reading

    def parameters(self) -> dict[str, Any]:
        """What ``save`` writes, and ``assign(parameters=...)`` takes."""
        if not self.joint:
            raise UsageError(
                f"the values of {self.column} overlap, so they are not one set of groups. "
                "Choose one with --protected."
            )
        groups = {
            value.group: {"alpha": value.alpha, "beta": value.beta, "modelled_on": name}
            for name, value in self.groups.items()
        }
        return {"side": self.reading.side, "attribute": self.column, "groups": groups}

    def summary(self) -> list[Block]:
        side = self.reading.side
        left_out = f"{self.missing:,} with no value left out"
        left_out += f", and {self.conflicting:,} with conflicting rows" * bool(self.conflicting)
        facts = [
            *reading_facts(self.reading),
            ("Attribute", f"{self.column}, for {counted(self.population, side)}; {left_out}"),
            *([("Rest", f"{self.rest}, in the part of A")] if self.rest else []),
            *(("Undefined", f"{name}: {reason}") for name, reason in self.undefined.items()),
        ]
        interval = f"{100 * self.confidence:g}% interval"
        header = (
            "Value",
            f"{side.title()}s",
            "alpha",
            interval,
            "beta",
            interval,
            "LR",
            "p",
            "Fit p",
        )
        rows = [
            (
                name,
                f"{value.members:,}",
                f"{value.alpha:.3f}",
                "{:.3f} to {:.3f}".format(*value.alpha_interval),
                number(value.beta, 3),
                " to ".join(number(end, 3) for end in value.beta_interval),
                f"{value.likelihood_ratio:.2f}",
                p_value(value.p_value),
                p_value(value.fit_p_value),
            )
            for name, value in self.groups.items()
        ]
        return [
            Finding(self.verdict),
            Facts(facts),
            Grid(header, rows),
            "LR and p test alpha against 0. A small Fit p speaks against FLAG's form.",
            self._band_grid() if self.joint and len(self.groups) <= 8 else "",
            f"Next: {self.command}" if self.command else "Next: choose one value with --protected.",
            f"Saved the parameters to {self.saved}, for `flag assign --parameters`."
            if self.saved
            else "",
        ]

    def _band_grid(self) -> Grid:
        lines: dict[str, list[str]] = {}
        for row in rows_of(self.bands):
            band, total = f"{row['first_size']:,} to {row['last_size']:,}", row["population"]
            shares = f"{row['observed'] / total:.1%} / {row['expected'] / total:.1%}"
            lines.setdefault(band, [band, f"{total:,}"]).append(shares)
        header = ("Sizes", f"{self.reading.side.title()}s", *self.groups)
        return Grid(header, list(lines.values()), "Share observed / expected, by profile size")


def calibrate(
    log: Source,
    *,
    column: str,
    protected: object = None,
    attributes: Source | None = None,
    id: str | int | None = None,
    rest: object = None,
    confidence: float = CONFIDENCE,
    save: PathLike | None = None,
    **options: Unpack[LogOptions],
) -> Calibration:
    """Estimate by maximum likelihood the alpha and beta that mimic a real attribute.

    ``column`` is in the table ``attributes`` (whose ids are in its column ``id``), or else in the
    log, or in the data set's own user or item table. With ``protected``, that value or list member
    is fitted against all others. Without it, all values are fitted jointly, and ``rest`` (by
    default the commonest) takes what is left, as A does. ``save`` writes the parameters for
    :func:`flag.assign`.
    """
    if not 0 < confidence < 1:
        raise UsageError(f"--confidence must lie between 0 and 1, not {confidence!r}.")
    if protected is not None and rest is not None:
        raise UsageError("with --protected, all other values are the rest. Leave out --rest.")
    opened = Log(log, options)
    attribute = find_attribute(opened, column, attributes, id)
    if attribute.side != opened.side:
        options = {**options, "side": attribute.side}
        opened = Log(opened.dataset, options)
    profiles = count_profiles(opened)
    values = read_values(attribute, profiles)
    histogram, counts = _count(profiles, values, attribute.column, protected)
    rest_name = None
    if protected is None and not values.is_list:
        commonest = max(counts, key=lambda name: counts[name].sum())
        rest_name = commonest if rest is None else _match(rest, list(counts), attribute.column)
        del counts[rest_name]
    joint = protected is not None or not values.is_list
    undefined = _undefined(histogram, counts, profiles.log.side, strict=joint)
    names = [name for name in counts if name not in undefined]

    fits = []
    for together in [names] if joint else [[name] for name in names]:
        table = np.column_stack([counts[name] for name in together])
        table = np.column_stack([histogram.counts - table.sum(axis=1), table])
        fits.append((together, fit_attribute(histogram.sizes, table, confidence)))
    groups = {
        name: Value(
            **vars(estimate),
            group=ascii_uppercase[k + 1] if len(together) < 26 else f"B{k + 1:02}",
            fit_statistic=fitted.bands.statistic,
            fit_degrees_of_freedom=fitted.bands.degrees_of_freedom,
            fit_p_value=fitted.bands.p_value,
        )
        for together, fitted in fits
        for k, (name, estimate) in enumerate(zip(together, fitted.estimates, strict=True))
    }
    follows, verdict = _judge(attribute.column, groups, fits[0][1] if joint else None)
    result = Calibration(
        column=attribute.column,
        population=histogram.population,
        missing=profiles.histogram.population - histogram.population - values.conflicting,
        conflicting=values.conflicting,
        rest=rest_name,
        joint=joint,
        confidence=confidence,
        groups=groups,
        undefined=undefined,
        likelihood_ratio=fits[0][1].likelihood_ratio if joint else None,
        p_value=fits[0][1].p_value if joint else None,
        follows_form=follows,
        verdict=verdict,
        bands=like(pl.concat(_bands(*fit) for fit in fits), log),
        command=_next_command(groups, profiles, log_arguments(log, options)) if joint else None,
        saved=None if save is None else os.fspath(save),
        reading=profiles.reading,
    )
    if save is not None:
        with Outputs([*opened.dataset.files, attributes]) as outputs:
            write_document(outputs, save, PARAMETERS, result.parameters())
    return result


def _match(wanted: object, names: list[str], column: str) -> str:
    text = as_text(pl.Series([str(wanted)])).item()
    alike = [name for name in names if name == text] or [
        n for n in names if n.lower() == text.lower()
    ]
    if len(alike) != 1:
        raise DataError(f"{column} has no value {text!r}. Choose one of {listed(names)}.")
    return alike[0]


def _count(
    profiles: Profiles, values: Values, column: str, protected: object
) -> tuple[Histogram, dict[str, Ints]]:
    """The histogram of the profiles that have a value, and each wanted value's share of it."""
    pairs, side = values.pairs, profiles.log.side
    distinct = pairs["value"].unique()
    names = distinct.gather(natural_order(distinct)).to_list()
    if len(names) < 2:
        raise DataError(
            f"{column} has {f'only the value {names[0]!r}' if names else 'no values'} among these "
            f"{side}s. Calibration needs two values or more; an empty cell counts as unknown."
        )
    if protected is not None:
        names = [_match(protected, names, column)]
    elif len(names) > VALUE_LIMIT:
        raise DataError(
            f"{column} has {len(names):,} values, and the limit is {VALUE_LIMIT}. Choose one with "
            "--protected, or put the values into fewer bands."
        )
    histogram = Histogram.of(profiles.sizes[pairs["key"].unique().to_numpy()])
    if len(histogram.sizes) < 2:
        raise DataError(
            f"every {side} with a value has {counted(histogram.smallest, 'interaction')}, so there "
            "is no alpha to estimate. Use a log in which profile sizes vary."
        )
    parts = pairs.filter(pl.col("value").is_in(names)).partition_by("value", as_dict=True)
    classes = {n: histogram.locate(profiles.sizes[parts[n,]["key"].to_numpy()]) for n in names}
    return histogram, {n: np.bincount(classes[n], minlength=len(histogram.sizes)) for n in names}


def _undefined(
    histogram: Histogram, counts: dict[str, Ints], side: str, *, strict: bool
) -> dict[str, str]:
    """The values with no finite estimate, and why. A joint fit cannot do without any."""
    reasons = {}
    for name, members in counts.items():
        if members.sum() == histogram.population:
            reasons[name] = f"every {side} has it"
        elif is_separated(members):
            end = "smallest" if members[0] else "largest"
            reasons[name] = f"all its {side}s have the {end} size, so alpha would be infinite"
    if reasons and (strict or len(reasons) == len(counts)):
        name, reason = next(iter(reasons.items()))
        raise DataError(
            f"{name!r} has no estimate: {reason}. Merge it with another value, or choose another "
            "with --protected."
        )
    return reasons


def _judge(
    column: str, groups: dict[str, Value], joint: Calibrated | None
) -> tuple[bool | None, str]:
    tested = {name: g.fit_p_value for name, g in groups.items() if g.fit_p_value is not None}
    subject = f"{column} = {next(iter(groups))}" if len(groups) == 1 else column
    if not tested:
        return None, f"There is too little data to tell whether {subject} follows FLAG's form."
    if joint is None:
        failed = [name for name, p in tested.items() if p < LEVEL / len(tested)]
        which = f"; these do not: {', '.join(failed)}" if failed else ""
        return not failed, (
            f"Of the {len(tested)} values of {column} that could be tested, "
            f"{len(tested) - len(failed)} follow FLAG's form (at {LEVEL:.0%} over all){which}."
        )
    p = min(tested.values())
    if p < LEVEL:
        return False, (
            f"{subject} does not follow FLAG's form (goodness of fit: p {p_value(p)}). The "
            "estimates match its share and overall trend, but not its shape across sizes."
        )
    link = "It is linked" if joint.p_value < LEVEL else "It shows no clear link"
    return True, (
        f"{subject} follows FLAG's form as far as the data can tell (goodness of fit: "
        f"p {p_value(p)}). {link} to profile size (p {p_value(joint.p_value)})."
    )


def _bands(names: list[str], fitted: Calibrated) -> pl.DataFrame:
    bands = fitted.bands
    return pl.concat(
        pl.DataFrame(
            {
                "value": name,
                "first_size": bands.first_sizes,
                "last_size": bands.last_sizes,
                "population": bands.observed.sum(axis=1),
                "observed": bands.observed[:, k],
                "expected": bands.expected[:, k],
            }
        )
        for k, name in enumerate(names, 1)
    )


def _next_command(values: dict[str, Value], profiles: Profiles, arguments: list[str]) -> str:
    """The estimates rounded, and shrunk if that or the profiles left out made them infeasible."""
    groups = [Group(v.group, round(v.alpha, 4), float(f"{v.beta:.4g}")) for v in values.values()]
    if (peak := Model(profiles.histogram, groups).peak) > 1:
        groups = [
            Group(g.name, g.alpha, inward(g.beta / peak, upper=True, digits=4)) for g in groups
        ]
    if len(groups) == 1:
        words = ["--alpha", str(groups[0].alpha), "--beta", str(groups[0].beta)]
    else:
        words = [word for g in groups for word in ("--group", f"{g.name}:{g.alpha}:{g.beta}")]
    return command("assign", *arguments, *words, "--labels", "labels.csv")
