"""The measures of a sample. To add one, write a function here under `@marginal` or `@joint`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from jhmc.analysis import mcse
from jhmc.analysis.errors import Errors
from jhmc.analysis.mcse import Measured, mean, quantile, root, share
from jhmc.analysis.sample import Sample
from jhmc.errors import InputError, unknown
from jhmc.model.parameters import DRIFT
from jhmc.store.chunks import EVENT
from jhmc.theory import limits

PAPER = ("relative_error", "median_abs_relative_error")

_KS_POINTS = 20_000  # order statistics at which the distance is taken; it is within 1/20,000

Function = Callable[[Errors], Measured]
Applies = Callable[[Sample, str], Any]  # to that output of that sample


@dataclass(frozen=True)
class Measure:
    title: str
    function: Function
    applies: Applies
    joint: tuple[str, ...] = ()  # the sets of outputs that it is of; with none, each by itself
    formula: tuple[str, str] | None = None  # as plain text and as LaTeX
    target: float | None = None  # what a perfect estimator would give
    moment: bool = False  # an average that a few paths can dominate
    share: bool = False  # of the paths
    limit: bool = False  # it compares with the limit theorems
    over: str | None = ""  # the paths with a value, or with this part of it; None: every path
    remedy: str = "try mean or sd"  # where it applies to nothing


MEASURES: dict[str, Measure] = {}


def has_truth(s: Sample, name: str) -> bool:
    return name in s.about.truths


def always(s: Sample, name: str) -> bool:
    return True


def marginal(
    name: str, title: str, applies: Applies = has_truth, **traits: Any
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        MEASURES[name] = Measure(title, function, applies, **traits)
        return function

    return register


def joint(
    name: str,
    title: str,
    applies: Applies = always,
    of: Iterable[str] = ("theta,kappa",),
    **traits: Any,
) -> Callable[[Function], Function]:
    return marginal(name, title, applies, joint=tuple(of), **traits)


def measure_names(measures: str | Iterable[str]) -> list[str]:
    names = [n.strip() for n in (measures.split(",") if isinstance(measures, str) else measures)]
    if names == ["all"]:
        return list(MEASURES)
    for name in names:
        if name not in MEASURES:
            raise InputError(unknown("measure", name, MEASURES))
    if "covariance" in names:
        names.insert(names.index("covariance") + 1, "limit_covariance")
    return list(dict.fromkeys(names))


def _nonzero_truth(s: Sample, name: str) -> bool:
    return bool(s.about.truths.get(name))


def _relative(measured: Measured, e: Errors) -> Measured:
    return measured.scaled(math.copysign(1 / e.truth, measured.value))


@marginal(
    "relative_error",
    "Relative error",
    _nonzero_truth,
    formula=("|mean estimate − truth| / |truth|", r"|\operatorname{mean}\hat\psi-\psi|/|\psi|"),
    moment=True,
)
def relative_error(e: Errors) -> Measured:
    """The measure of Table 1. It is a relative bias, and says nothing of the spread."""
    return _relative(mean(e.x), e)


@marginal(
    "median_abs_relative_error",
    "Median absolute relative error",
    _nonzero_truth,
    formula=("median |estimate − truth| / |truth|", r"\operatorname{median}|\hat\psi-\psi|/|\psi|"),
)
def median_abs_relative_error(e: Errors) -> Measured:
    return _relative(quantile(np.abs(e.x), 0.5), e)


@marginal("mean_abs_relative_error", "Mean absolute relative error", _nonzero_truth, moment=True)
def mean_abs_relative_error(e: Errors) -> Measured:
    return _relative(mean(np.abs(e.x)), e)


@marginal("mean", "Mean", always, moment=True)
def mean_estimate(e: Errors) -> Measured:
    return mean(e.values)


@marginal("median", "Median", always)
def median_estimate(e: Errors) -> Measured:
    error = quantile(e.x, 0.5, e.ordered)
    return error._replace(value=error.value + e.truth)


@marginal("bias", "Bias", moment=True, target=0)
def bias(e: Errors) -> Measured:
    return mean(e.x)


def _quantile_of_errors(p: float) -> Function:
    return lambda e: quantile(e.x, p, e.ordered)


marginal("median_error", "Median error", target=0)(_quantile_of_errors(0.5))
for _percent in (5, 25, 75, 95):
    marginal(f"q{_percent:02}", f"{_percent}% quantile of the error")(
        _quantile_of_errors(_percent / 100)
    )


@marginal("below_truth", "Share of estimates below the truth", target=0.5, share=True)
def below_truth(e: Errors) -> Measured:
    return share(e.x < 0)


@marginal("sd", "Standard deviation", always, moment=True)
def sd(e: Errors) -> Measured:
    return root(mcse.covariance(e.x, e.x)) if e.x.size > 1 else mcse.NOTHING


@marginal("rmse", "Root mean squared error", moment=True)
def rmse(e: Errors) -> Measured:
    return root(mean(e.x**2))


@marginal(
    "model_se", "Mean model standard error", lambda s, n: s.has(f"{n}_se"), over="_se", moment=True
)
def model_se(e: Errors) -> Measured:
    return mean(e.stated.se)


def _has_interval(s: Sample, name: str) -> bool:
    return s.has(f"{name}_low") and s.has(f"{name}_high")


def _can_cover(s: Sample, name: str) -> bool:
    return has_truth(s, name) and _has_interval(s, name)


@marginal(
    "coverage", "Coverage of the 95% interval", _can_cover, over="_low", target=0.95, share=True
)
def coverage(e: Errors) -> Measured:
    return share((e.stated.low <= e.truth) & (e.truth <= e.stated.high))


@marginal(
    "miss_below",
    "Share of intervals below the truth",
    _can_cover,
    over="_low",
    target=0.025,
    share=True,
)
def miss_below(e: Errors) -> Measured:
    return share(e.stated.high < e.truth)


@marginal(
    "miss_above",
    "Share of intervals above the truth",
    _can_cover,
    over="_low",
    target=0.025,
    share=True,
)
def miss_above(e: Errors) -> Measured:
    return share(e.stated.low > e.truth)


@marginal(
    "interval_width", "Mean width of the 95% interval", _has_interval, over="_low", moment=True
)
def interval_width(e: Errors) -> Measured:
    return mean(e.widths)


@marginal("median_width", "Median width of the 95% interval", _has_interval, over="_low")
def median_width(e: Errors) -> Measured:
    return quantile(e.widths, 0.5)


@marginal(
    "unbounded", "Share of intervals with an infinite end", _has_interval, over="_low", share=True
)
def unbounded(e: Errors) -> Measured:
    return share(np.isinf(e.widths))


def _has_limit(s: Sample, name: str) -> bool:
    return s.model.feller_ratio >= 1 and {*name.split(",")} <= {*DRIFT}


@marginal("ks", "Kolmogorov distance to the limit law", _has_limit, target=0, limit=True)
def ks(e: Errors) -> Measured:
    """The MCSE is that of the empirical distribution function where the gap is widest."""
    model, n = e.sample.model, e.x.size
    ranks = np.linspace(0, n - 1, min(n, _KS_POINTS)).round().astype(int)
    factor = limits.normalisers(model, e.sample.T)[DRIFT.index(e.name)]
    limit = limits.limit_law(model, e.name).cdf(factor * e.ordered[ranks])
    above, below = (ranks + 1) / n - limit, limit - ranks / n
    widest = np.maximum(above, below).argmax()
    p, at = (ranks[widest] + 0.5) / n, e.ordered[ranks[widest]]
    gap = Measured(0.0, math.sqrt(p * (1 - p) / n), lambda: e.x <= at)
    gap = gap.scaled(1 if above[widest] >= below[widest] else -1)
    return gap._replace(value=float(max(above[widest], below[widest])))


def _event(name: str, title: str, on_grid: bool = True, **traits: Any) -> None:
    """The share of one of an estimator's `events`."""

    def applies(s: Sample, outputs: str) -> bool:
        return s.has(EVENT + name) and (on_grid or not s.method.on_grid)

    joint(name, title, applies, share=True, **traits)(lambda e: share(e.event(name)))


_event("ellipse_coverage", "Coverage of the 95% Wald ellipse", target=0.95)
_event(
    "critical_ellipse_coverage",
    "Coverage of Theorem 5.3's 95% ellipse",
    target=0.95,
    remedy="it needs the MLE at `feller_ratio: 1`",
)
_event(
    "rejection_rate",
    "Rejection rate of the 5% test of the boundary",
    on_grid=False,
    remedy="it needs `scheme: gridfree`, since on a grid the test rejects a true boundary",
)


@joint("outside", "Share of estimates outside the parameter space", target=0, share=True)
def outside(e: Errors) -> Measured:
    return share((e.of("theta") <= 0) | (e.of("kappa") <= 0))


@joint(
    "below_boundary",
    "Share of estimates that break the Feller condition at the true sigma",
    share=True,
)
def below_boundary(e: Errors) -> Measured:
    return share(2 * e.of("theta") * e.of("kappa") < e.sample.model.sigma**2)


@marginal(
    "no_estimate",
    "Share of paths that failed or had the value withheld",
    always,
    target=0,
    share=True,
    over=None,
)
def no_estimate(e: Errors) -> Measured:
    return share(np.isnan(e.values))


_PAIRS = [",".join(pair) for pair in combinations_with_replacement(DRIFT, 2)]


@joint(
    "covariance",
    "Covariance of the errors, scaled as in (5.1) or (5.8)",
    _has_limit,
    _PAIRS,
    moment=True,
    limit=True,
)
def covariance(e: Errors) -> Measured:
    if e.values.size < 2:
        return mcse.NOTHING
    rates = limits.rates(e.sample.model, e.sample.T)[[*map(DRIFT.index, e.names)]]
    return mcse.covariance(*map(e.of, e.names)).scaled(float(rates.prod()))


@joint("limit_covariance", "The same covariance in the limit: (5.2) or (5.8)", _has_limit, _PAIRS)
def limit_covariance(e: Errors) -> Measured:
    i, j = map(DRIFT.index, e.names)
    return Measured(float(limits.limit_covariance(e.sample.model)[i, j]), 0.0)
