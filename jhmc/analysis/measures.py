"""Measures of a sample, each with a Monte Carlo standard error that assumes no normal law.

To add one, write a function here and put `@marginal` or `@joint` above it.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jhmc.analysis.run import Part, Sample
from jhmc.model.parameters import DRIFT
from jhmc.model.statistics import Array
from jhmc.theory import intervals, limits
from jhmc.theory.intervals import Z95

_KS_POINTS = 20_000  # order statistics at which the distance is taken; it is within 1/20,000


class Figure(NamedTuple):
    value: float
    mcse: float


class Errors:
    """One parameter's errors (estimate minus truth), over the paths that give an estimate."""

    def __init__(self, sample: Sample, name: str) -> None:
        self.sample, self.name = sample, name
        self.truth: float = getattr(sample.model, name)
        estimates = sample.estimates[name]
        self.x = estimates[~np.isnan(estimates)]
        self.x -= self.truth

    def column(self, column: Callable[[Part], NDArray[Any]]) -> Array:
        return self.sample.usable(self.name, column)

    @cached_property
    def ordered(self) -> Array:
        return np.sort(self.x)

    @cached_property
    def dominated(self) -> bool:
        """Whether a few paths decide the moments, so that they and their MCSEs are unreliable."""
        # θ̂ divides by κ̂ and has no mean. That shows once κ̂ can come near 0, whether or not this
        # sample happens to hold one of the huge values.
        ratio = self.name == "theta" and self.sample.method.observe != "price_only"
        if ratio and (self.sample.estimates["kappa"] < self.sample.model.kappa / 4).any():
            return True
        few, squares = 1 + self.x.size // 2000, self.x**2
        squares.partition(-few)
        return self.x.size >= 30 and bool(squares[-few:].sum() > squares.sum() / 2)


Marginal = Callable[[Errors], Figure | None]
Joint = Callable[[Sample], Iterator[tuple[str, Figure, int]]]  # its label, figure and n


@dataclass(frozen=True)
class Measure:
    title: str
    formula: tuple[str, str] | None  # as plain text and as LaTeX
    marginal: Marginal | None = None
    joint: Joint | None = None
    moment: bool = False  # an average that a few paths can dominate
    target: float | None = None  # what a perfect estimator would give


MEASURES: dict[str, Measure] = {}


def marginal(
    name: str, title: str, formula: tuple[str, str] | None = None, **traits: Any
) -> Callable[[Marginal], Marginal]:
    def register(function: Marginal) -> Marginal:
        MEASURES[name] = Measure(title, formula, marginal=function, **traits)
        return function

    return register


def joint(name: str, title: str, **traits: Any) -> Callable[[Joint], Joint]:
    def register(function: Joint) -> Joint:
        MEASURES[name] = Measure(title, None, joint=function, **traits)
        return function

    return register


def mean(x: NDArray[Any]) -> Figure:
    spread = float(x.std(ddof=1)) if x.size > 1 else math.nan
    return Figure(float(x.mean()), spread / math.sqrt(x.size))


def share(x: NDArray[Any]) -> Figure:
    p = float(x.mean())
    return Figure(p, math.sqrt(p * (1 - p) / x.size))


def quantile(x: Array, p: float) -> Figure:
    """Its MCSE comes from the distribution-free 95% interval. `x` is used up."""
    reach = Z95 * math.sqrt(p * (1 - p) / x.size)
    at = max(p - reach, 0), p, min(p + reach, 1)
    low, value, high = np.quantile(x, at, overwrite_input=True).tolist()
    mcse = (high - low) / (at[2] - at[0]) * reach / Z95
    return Figure(value, mcse if x.size > 1 else math.nan)


def _root(square: Figure) -> Figure:
    root = math.sqrt(square.value)
    return Figure(root, square.mcse / (2 * root) if root else math.nan)


def _relative(figure: Figure, e: Errors) -> Figure | None:
    return Figure(abs(figure.value / e.truth), figure.mcse / abs(e.truth)) if e.truth else None


@marginal(
    "relative_error",
    "Relative error",
    ("|mean estimate − truth| / |truth|", r"|\operatorname{mean}\hat\psi-\psi|/|\psi|"),
    moment=True,
)
def relative_error(e: Errors) -> Figure | None:
    """The measure of Table 1. It is a relative bias, and says nothing of the spread."""
    return _relative(mean(e.x), e)


@marginal(
    "median_abs_relative_error",
    "Median absolute relative error",
    ("median |estimate − truth| / |truth|", r"\operatorname{median}|\hat\psi-\psi|/|\psi|"),
)
def median_abs_relative_error(e: Errors) -> Figure | None:
    return _relative(quantile(np.abs(e.x), 0.5), e)


@marginal("mean_abs_relative_error", "Mean absolute relative error", moment=True)
def mean_abs_relative_error(e: Errors) -> Figure | None:
    return _relative(mean(np.abs(e.x)), e)


@marginal("bias", "Bias", moment=True, target=0)
def bias(e: Errors) -> Figure:
    return mean(e.x)


def _quantile_of_errors(p: float) -> Marginal:
    return lambda e: quantile(e.ordered.copy(), p)


marginal("median_error", "Median error", target=0)(_quantile_of_errors(0.5))
for _percent in (5, 25, 75, 95):
    marginal(f"q{_percent:02}", f"{_percent}% quantile of the error")(
        _quantile_of_errors(_percent / 100)
    )


@marginal("sd", "Standard deviation", moment=True)
def sd(e: Errors) -> Figure | None:
    return _root(_covariance(e.x, e.x)) if e.x.size > 1 else None


@marginal("rmse", "Root mean squared error", moment=True)
def rmse(e: Errors) -> Figure:
    return _root(mean(e.x**2))


@marginal("model_se", "Mean model standard error", moment=True)
def model_se(e: Errors) -> Figure:
    return mean(e.column(lambda part: part.se(e.name)))


@marginal("coverage", "Coverage of the 95% interval", target=0.95)
def coverage(e: Errors) -> Figure:
    def covered(part: Part) -> NDArray[np.bool_]:
        low, high = part.interval(e.name)
        return (low <= e.truth) & (e.truth <= high)

    return share(e.column(covered))


@marginal("interval_width", "Mean width of the 95% interval", moment=True)
def interval_width(e: Errors) -> Figure:
    return mean(e.column(lambda part: -np.subtract(*part.interval(e.name))))


@marginal("ks", "Kolmogorov distance to the limit law", target=0)
def ks(e: Errors) -> Figure | None:
    """The MCSE is that of the empirical distribution function where the gap is widest."""
    model, n = e.sample.model, e.x.size
    if e.name not in DRIFT or model.feller_ratio < 1:
        return None
    ranks = np.linspace(0, n - 1, min(n, _KS_POINTS)).round().astype(int)
    factor = limits.normalisers(model, e.sample.T)[DRIFT.index(e.name)]
    limit = limits.limit_law(model, e.name).cdf(factor * e.ordered[ranks])
    gaps = np.maximum((ranks + 1) / n - limit, limit - ranks / n)
    p = (ranks[gaps.argmax()] + 0.5) / n
    return Figure(float(gaps.max()), math.sqrt(p * (1 - p) / n))


def _share_of(label: str, event: NDArray[Any]) -> Iterator[tuple[str, Figure, int]]:
    if event.size:
        yield label, share(event), event.size


def _theta_kappa(s: Sample) -> tuple[Array, Array]:
    theta, kappa = s.estimates["theta"], s.estimates["kappa"]
    both = ~(np.isnan(theta) | np.isnan(kappa))
    return (theta, kappa) if both.all() else (theta[both], kappa[both])


@joint("ellipse_coverage", "Coverage of the 95% Wald ellipse", target=0.95)
def ellipse_coverage(s: Sample) -> Iterator[tuple[str, Figure, int]]:
    if not s.method.discrete:
        m = s.model
        inside = s.usable(
            "kappa", lambda p: intervals.in_ellipse(p.statistics, m, m.theta, m.kappa)
        )
        yield from _share_of("theta,kappa", inside)


@joint("critical_ellipse_coverage", "Coverage of Theorem 5.3's 95% ellipse", target=0.95)
def critical_ellipse_coverage(s: Sample) -> Iterator[tuple[str, Figure, int]]:
    if s.model.critical and not s.method.discrete:
        inside = s.usable("kappa", lambda p: intervals.in_critical_ellipse(p.statistics, s.model))
        yield from _share_of("theta,kappa", inside)


@joint("rejection_rate", "Rejection rate of the 5% test of the boundary")
def rejection_rate(s: Sample) -> Iterator[tuple[str, Figure, int]]:
    if not s.method.on_grid:
        statistic = s.usable("kappa", lambda p: intervals.boundary_statistic(p.statistics, s.model))
        yield from _share_of("theta,kappa", statistic > Z95**2)


@joint("outside", "Share of estimates outside the parameter space", target=0)
def outside(s: Sample) -> Iterator[tuple[str, Figure, int]]:
    theta, kappa = _theta_kappa(s)
    yield from _share_of("theta,kappa", (theta <= 0) | (kappa <= 0))


@joint("below_boundary", "Share of estimates that break the Feller condition at the true sigma")
def below_boundary(s: Sample) -> Iterator[tuple[str, Figure, int]]:
    theta, kappa = _theta_kappa(s)
    yield from _share_of("theta,kappa", 2 * theta * kappa < s.model.sigma**2)


@joint("no_estimate", "Share of paths that failed or had the value withheld", target=0)
def no_estimate(s: Sample) -> Iterator[tuple[str, Figure, int]]:
    for name, estimates in s.estimates.items():
        yield from _share_of(name, np.isnan(estimates))


def _covariance(x: Array, y: Array) -> Figure:
    products = x - x.mean()
    products *= y - y.mean()
    products *= x.size / (x.size - 1)
    return mean(products)


def _pairs(s: Sample) -> Iterator[tuple[str, int, int]]:
    if not s.method.discrete:
        for i, j in combinations_with_replacement(range(3), 2):
            yield f"{DRIFT[i]},{DRIFT[j]}", i, j


@joint("covariance", "Covariance of the errors, scaled as in (5.1) or (5.8)", moment=True)
def covariance(s: Sample) -> Iterator[tuple[str, Figure, int]]:
    rates, keep = limits.rates(s.model, s.T), ~np.isnan(s.estimates["kappa"])
    for label, i, j in _pairs(s) if keep.sum() > 1 else ():
        x, y = (s.estimates[DRIFT[k]][keep if s.failed else ...] for k in (i, j))
        yield label, Figure(*(float(rates[i] * rates[j] * v) for v in _covariance(x, y))), x.size


@joint("limit_covariance", "The same covariance in the limit: (5.2) or (5.8)")
def limit_covariance(s: Sample) -> Iterator[tuple[str, Figure, int]]:
    for label, i, j in _pairs(s):
        yield label, Figure(float(limits.limit_covariance(s.model)[i, j]), 0.0), s.done - s.failed
