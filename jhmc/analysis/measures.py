"""The measures of a sample. To add one, write a function here under `@marginal` or `@joint`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from jhmc.analysis import mcse, power
from jhmc.analysis.errors import BOUNDARY, Errors
from jhmc.analysis.mcse import Measured, mean, quantile, root, share
from jhmc.errors import InputError, unknown
from jhmc.estimators.outputs import SECONDS, WARNING
from jhmc.model.parameters import DRIFT
from jhmc.model.statistics import Array
from jhmc.store.chunks import EVENT
from jhmc.theory import limits

PAPER = ("relative_error", "median_abs_relative_error")

_KS_POINTS = 20_000  # order statistics at which the distance is taken; it is within 1/20,000

Function = Callable[[Errors], Measured]
Applies = Callable[[Errors], bool]


@dataclass(frozen=True)
class Measure:
    title: str
    function: Function
    applies: Applies
    joint: tuple[str, ...] = ()  # the sets of several outputs that it is of
    marginal: bool = True  # it is of each output by itself
    formula: tuple[str, str] | None = None  # as plain text and as LaTeX
    target: float | None = None  # what a perfect estimator would give
    moment: bool = False  # an average that a few paths can dominate
    controlled: bool = False  # its averages are `Errors.average`, so control variates serve it
    share: bool = False  # of the paths
    of_test: bool = False  # it depends on the level α
    repeatable: bool = True  # the same seed gives the same value
    limit: bool = False  # it compares with the limit theorems
    over: str | None = ""  # the paths with a value, or with this part of it; None: every path
    remedy: str = "try mean or sd"  # where it applies to nothing


MEASURES: dict[str, Measure] = {}


def has_truth(e: Errors) -> bool:
    return e.sample.has_truth(e.name)


def is_estimate(e: Errors) -> bool:
    return e.name not in e.sample.tests


def always(e: Errors) -> bool:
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
    def register(function: Function) -> Function:
        MEASURES[name] = Measure(title, function, applies, tuple(of), marginal=False, **traits)
        return function

    return register


def measure_names(measures: str | Iterable[str]) -> list[str]:
    names = [n.strip() for n in (measures.split(",") if isinstance(measures, str) else measures)]
    if names == ["all"]:
        return [name for name, measure in MEASURES.items() if measure.repeatable]
    for name in names:
        if name not in MEASURES:
            raise InputError(unknown("measure", name, MEASURES))
    if "covariance" in names:
        names.insert(names.index("covariance") + 1, "limit_covariance")
    return list(dict.fromkeys(names))


def check_null(names: list[str], has_null: bool) -> None:
    """Among all the measures, one that lacks its null is simply left out."""
    if "size_adjusted_power" in names and not has_null and names != measure_names("all"):
        raise InputError(
            "size_adjusted_power needs the cell in which the hypothesis holds. Give that to "
            "`table` or `plot`, as in --null jumps.intensity=0"
        )


def nonzero_truth(e: Errors) -> bool:
    return bool(np.all(e.truth))


def _relative(e: Errors, statistic: Callable[[Array], Measured]) -> Measured:
    """A statistic of |error| / |truth|."""
    if e.truth_varies:
        return statistic(np.abs(e.x / e.truth))
    return statistic(np.abs(e.x)).scaled(1 / abs(float(e.truth)))


def _absolute(measured: Measured) -> Measured:
    return measured.scaled(math.copysign(1, measured.value))


@marginal(
    "relative_error",
    "Relative error",
    nonzero_truth,
    formula=("|mean estimate − truth| / |truth|", r"|\operatorname{mean}\hat\psi-\psi|/|\psi|"),
    moment=True,
    controlled=True,
)
def relative_error(e: Errors) -> Measured:
    """The measure of Table 1. It is a relative bias, and says nothing of the spread."""
    if e.truth_varies:
        return _absolute(e.average(e.x / e.truth))
    return _absolute(e.mean_error.scaled(1 / float(e.truth)))


@marginal(
    "median_abs_relative_error",
    "Median absolute relative error",
    nonzero_truth,
    formula=("median |estimate − truth| / |truth|", r"\operatorname{median}|\hat\psi-\psi|/|\psi|"),
)
def median_abs_relative_error(e: Errors) -> Measured:
    return _relative(e, lambda sizes: quantile(sizes, 0.5))


@marginal("mean_abs_relative_error", "Mean absolute relative error", nonzero_truth, moment=True)
def mean_abs_relative_error(e: Errors) -> Measured:
    return _relative(e, mean)


@marginal("mean", "Mean", is_estimate, moment=True, controlled=True)
def mean_estimate(e: Errors) -> Measured:
    return e.average(e.values)


@marginal("median", "Median", is_estimate)
def median_estimate(e: Errors) -> Measured:
    if e.truth_varies:
        return quantile(e.values, 0.5)
    return quantile(e.x, 0.5, e.ordered).shifted(float(e.truth))


@marginal("bias", "Bias", moment=True, controlled=True, target=0)
def bias(e: Errors) -> Measured:
    return e.mean_error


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


@marginal("sd", "Standard deviation", is_estimate, moment=True, controlled=True)
def sd(e: Errors) -> Measured:
    deviations = e.x - e.mean_error.value
    square = e.average(np.square(deviations, out=deviations))
    # For the plain mean this is the usual n/(n − 1), which a more precise centre needs less of.
    correction = 1 + e.mean_error.mcse**2 / square.value if square.value else 1
    return root(square.scaled(correction)) if e.n > 1 else mcse.NOTHING


@marginal("rmse", "Root mean squared error", moment=True, controlled=True)
def rmse(e: Errors) -> Measured:
    return root(e.average(e.x**2))


@marginal(
    "model_se",
    "Mean model standard error",
    lambda e: e.sample.has(f"{e.name}_se"),
    over="_se",
    moment=True,
)
def model_se(e: Errors) -> Measured:
    return mean(e.column(f"{e.name}_se"))


def _has_interval(e: Errors) -> bool:
    return e.sample.has(f"{e.name}_low") and e.sample.has(f"{e.name}_high")


def _can_cover(e: Errors) -> bool:
    return has_truth(e) and _has_interval(e)


@marginal(
    "coverage", "Coverage of the 95% interval", _can_cover, over="_low", target=0.95, share=True
)
def coverage(e: Errors) -> Measured:
    return share(np.logical_and(*e.reaches))


_OF_A_MISS: dict[str, Any] = {"over": "_low", "target": 0.025, "share": True}


@marginal("miss_below", "Share of intervals below the truth", _can_cover, **_OF_A_MISS)
def miss_below(e: Errors) -> Measured:
    _, reaches_up = e.reaches
    return share(~reaches_up)


@marginal("miss_above", "Share of intervals above the truth", _can_cover, **_OF_A_MISS)
def miss_above(e: Errors) -> Measured:
    reaches_down, _ = e.reaches
    return share(~reaches_down)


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


def _has_limit(e: Errors) -> bool:
    of_the_drift = all(name in DRIFT and e.sample.has_truth(name) for name in e.names)
    return of_the_drift and e.sample.model.feller_ratio >= 1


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


def _event(name: str, title: str, **traits: Any) -> None:
    """The share of one of an estimator's `events`."""

    def applies(e: Errors) -> bool:
        return e.sample.has(EVENT + name)

    joint(name, title, applies, share=True, **traits)(lambda e: share(e.event(name)))


_event("ellipse_coverage", "Coverage of the 95% Wald ellipse", target=0.95)
_event(
    "critical_ellipse_coverage",
    "Coverage of Theorem 5.3's 95% ellipse",
    target=0.95,
    remedy="it needs the MLE at `feller_ratio: 1`",
)

_OF_A_TEST: dict[str, Any] = {
    "joint": (BOUNDARY,),
    "share": True,
    "of_test": True,
    "remedy": "it needs an output that is a jhmc.Test. The built-in test of the boundary needs "
    "`scheme: gridfree`, since on a grid it rejects a true boundary",
}


@marginal("rejection_rate", "Rejection rate", lambda e: e.is_test, **_OF_A_TEST)
def rejection_rate(e: Errors) -> Measured:
    return share(e.rejected)


@marginal(
    "size_adjusted_power",
    "Size-adjusted power",
    lambda e: e.null is not None and e.is_test,
    **_OF_A_TEST,
)
def size_adjusted_power(e: Errors) -> Measured:
    null = e.under_null
    if null is None or null.n * e.alpha < 1:
        return mcse.NOTHING
    return power.size_adjusted_power(e.p_values, null.p_values, e.alpha)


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


@marginal(
    "warned",
    "Share of paths on which the estimator warned",
    lambda e: e.sample.records_warnings,
    target=0,
    share=True,
    over=None,
    remedy="warnings are stored from jhmc 0.3 on, for every estimator but mle",
)
def warned(e: Errors) -> Measured:
    return share(e.column(WARNING) > 0)


@marginal(
    "seconds",
    "CPU seconds of the estimator for a path",
    lambda e: e.sample.has(SECONDS),
    repeatable=False,
    over=None,
    remedy="times are stored from jhmc 0.3 on, for every estimator but mle",
)
def seconds(e: Errors) -> Measured:
    times = e.column(SECONDS)
    times = times[~np.isnan(times)]  # a path that failed before the call has none
    return mean(times)._replace(pull=None) if times.size else mcse.NOTHING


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
