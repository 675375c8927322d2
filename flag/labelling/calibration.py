"""Maximum-likelihood alpha and beta for a real attribute, from its counts at each profile size.

FLAG says that log P(group g | size j) is linear in log j, and that the rest takes what is left.
The multinomial log-likelihood of that model is concave, so Newton's method finds its one peak.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, expit, logit, ndtri, xlogy

from flag.labelling.histogram import Floats, Histogram, Ints

LEVEL = 0.05
_MOST_BANDS = 10
_LEAST_EXPECTED = 5
# Each end size gets a vanishing extra count of the rest, which keeps the fit feasible.
_BARRIERS = (1e-1, 1e-3, 1e-5, 1e-8)


@dataclass(frozen=True)
class Estimate:
    """One value's parameters, and the likelihood-ratio test of its alpha against 0."""

    members: int
    alpha: float
    alpha_standard_error: float
    alpha_interval: tuple[float, float]
    beta: float
    beta_interval: tuple[float, float]
    likelihood_ratio: float
    p_value: float


@dataclass(frozen=True)
class Bands:
    """Observed and expected counts in bands of profile size, and Pearson's test of them."""

    first_sizes: Ints
    last_sizes: Ints
    observed: Ints
    expected: Floats
    statistic: float | None
    degrees_of_freedom: int | None
    p_value: float | None


@dataclass(frozen=True)
class Calibrated:
    """The estimates, the joint test that every alpha is 0, and the goodness of fit."""

    estimates: list[Estimate]
    likelihood_ratio: float
    p_value: float
    bands: Bands


def is_separated(members: Ints) -> bool:
    """Whether a group lies wholly at the smallest or the largest size, so alpha is infinite."""
    return bool(members.sum() in (members[0], members[-1]))


def fit_attribute(sizes: Ints, counts: Ints, confidence: float) -> Calibrated:
    """Fit counts with a row for each of two or more sizes, and a column a value, the rest first."""
    histogram = Histogram(sizes, counts.sum(axis=1))
    likelihood = _Likelihood(histogram, counts)
    shares = counts.sum(axis=0) / histogram.population
    theta = np.column_stack([np.log(shares[1:]), np.zeros(len(shares) - 1)])
    flat = float(xlogy(counts, shares).sum())
    for barrier in _BARRIERS:
        theta = likelihood.maximise(theta, barrier)
    ratio = max(2 * (likelihood.value(theta, 0) - flat), 0)
    estimates = [_estimate(likelihood, theta, g, confidence) for g in range(len(theta))]
    expected = histogram.counts[:, None] * likelihood.probabilities(theta)
    p_value = float(chdtrc(len(theta), ratio))
    return Calibrated(estimates, ratio, p_value, _test_bands(histogram, counts, expected))


class _Likelihood:
    """``theta`` has a row a group: its log probability at the mean log size, and its alpha."""

    def __init__(self, histogram: Histogram, counts: Ints) -> None:
        logs = np.log(histogram.sizes)
        centred = logs - np.average(logs, weights=histogram.counts)
        self.histogram, self.counts = histogram, counts
        self.design = np.column_stack([np.ones_like(logs), -centred])
        self.totals = counts[:, 1:].T @ self.design

    def probabilities(self, theta: Floats) -> Floats:
        named = np.exp(np.minimum(self.design @ theta.T, 1))  # past 0 is infeasible already
        return np.column_stack([1 - named.sum(axis=1), named])

    def value(self, theta: Floats, barrier: float) -> float:
        rest = self.probabilities(theta)[:, 0]
        if rest.min() <= 0:
            return -np.inf
        return float((self.totals * theta).sum() + self._rest_counts(barrier) @ np.log(rest))

    def covariance(self, theta: Floats) -> Floats:
        """The inverse of Fisher's information."""
        expected_rest = self.histogram.counts * self.probabilities(theta)[:, 0]
        return np.linalg.pinv(self.derivatives(theta, expected_rest)[1], 1e-15).astype(float)

    def derivatives(self, theta: Floats, rest_counts: Floats) -> tuple[Floats, Floats]:
        """The gradient and the information, over the flattened parameters."""
        table = self.probabilities(theta)
        odds = table[:, 1:] / table[:, :1]
        slopes = (odds[:, :, None] * self.design[:, None, :]).reshape(len(odds), -1)
        weighted = slopes.T * rest_counts
        information = weighted @ slopes
        own = np.arange(theta.size)[:, None]
        information[own, own // 2 * 2 + [0, 1]] += weighted @ self.design
        return self.totals.ravel() - weighted.sum(axis=1), information

    def maximise(self, theta: Floats, barrier: float, fixed: int | None = None) -> Floats:
        """Climb from a feasible point, optionally with one flattened parameter fixed."""
        free = np.arange(theta.size) != fixed
        value = self.value(theta, barrier)
        for _ in range(100):
            gradient, information = self.derivatives(theta, self._rest_counts(barrier))
            step = np.zeros(theta.size)
            step[free] = np.linalg.lstsq(information[free][:, free], gradient[free], rcond=1e-15)[0]
            if gradient @ step < 1e-10:
                break
            for length in 0.5 ** np.arange(50):
                trial = theta + length * step.reshape(theta.shape)
                if (reached := self.value(trial, barrier)) > value:
                    theta, value = trial, reached
                    break
            else:
                break
        return theta

    def profile(self, theta: Floats, group: int, alpha: float) -> tuple[float, float]:
        """The best log-likelihood with one group's alpha fixed, and its slope in that alpha."""
        moved = theta.copy()
        moved[group, 1] = alpha
        barriers: tuple[float, ...] = _BARRIERS[-1:]
        if self.probabilities(moved)[:, 0].min() < 1e-3 or not self.counts[[0, -1], 0].all():
            moved[:, 0] -= 0.01
            moved[group, 0] -= (self.design[:, 1] * (alpha - theta[group, 1])).max()
            barriers = _BARRIERS
        for barrier in barriers:
            moved = self.maximise(moved, barrier, fixed=2 * group + 1)
        gradient, _ = self.derivatives(moved, self._rest_counts(barrier))
        return self.value(moved, 0), gradient[2 * group + 1]

    def _rest_counts(self, barrier: float) -> Floats:
        counts = self.counts[:, 0].astype(float)
        counts[[0, -1]] += barrier
        return counts


def _estimate(likelihood: _Likelihood, theta: Floats, group: int, confidence: float) -> Estimate:
    histogram = likelihood.histogram
    peak, alpha = likelihood.value(theta, 0), float(theta[group, 1])
    own = slice(2 * group, 2 * group + 2)
    covariance = likelihood.covariance(theta)[own, own]
    error = float(np.sqrt(covariance[1, 1]))
    z = float(ndtri((1 + confidence) / 2))

    def bound(side: int) -> float:
        """Where the profile likelihood has dropped enough: safeguarded Newton steps."""
        inside, outside, reach = 0.0, np.inf, z * max(error, 1e-4)
        for _ in range(60):
            value, slope = likelihood.profile(theta, group, alpha + side * reach)
            excess = peak - value - z**2 / 2
            if abs(excess) < 1e-4:
                break
            inside, outside = (inside, reach) if excess > 0 else (reach, outside)
            newton = reach + excess / min(side * slope, -1e-12)
            safe = inside < newton < min(outside, 4 * reach)
            reach = newton if safe else min((inside + outside) / 2, 4 * reach)
        return float(alpha + side * reach)

    shares = histogram.counts * likelihood.probabilities(theta)[:, group + 1] / histogram.population
    beta, slopes = float(shares.sum()), shares @ likelihood.design
    spread = z * np.sqrt(slopes @ covariance @ slopes) / (beta * (1 - beta))
    ratio = max(2 * (peak - likelihood.profile(theta, group, 0)[0]), 0)
    return Estimate(
        members=int(likelihood.counts[:, group + 1].sum()),
        alpha=alpha,
        alpha_standard_error=error,
        alpha_interval=(bound(-1), bound(1)),
        beta=beta,
        beta_interval=(float(expit(logit(beta) - spread)), float(expit(logit(beta) + spread))),
        likelihood_ratio=ratio,
        p_value=float(chdtrc(1, ratio)),
    )


def _test_bands(histogram: Histogram, counts: Ints, expected: Floats) -> Bands:
    """Bands end at the deciles, or later if they would expect under 5 members of some value."""
    totals = expected.cumsum(axis=0)
    starts, before = [0], np.zeros(counts.shape[1])
    while True:
        within, after = totals - before, totals[-1] - totals
        full = totals.sum(axis=1) >= len(starts) * histogram.population / _MOST_BANDS - 0.5
        cuts = full & (np.minimum(within, after).min(axis=1) >= _LEAST_EXPECTED)
        if len(starts) == _MOST_BANDS or not cuts.any():
            break
        starts.append(int(cuts.argmax()) + 1)
        before = totals[starts[-1] - 1]
    observed, wanted = np.add.reduceat(counts, starts), np.add.reduceat(expected, starts)
    sizes = histogram.sizes[starts], histogram.sizes[np.append(starts[1:], 0).astype(int) - 1]
    freedom = (len(starts) - 2) * (counts.shape[1] - 1)
    if freedom <= 0:
        return Bands(*sizes, observed, wanted, None, None, None)
    statistic = float(((observed - wanted) ** 2 / wanted).sum())
    return Bands(*sizes, observed, wanted, statistic, freedom, float(chdtrc(freedom, statistic)))
