"""One fit from daily prices, held to the slow likelihood and its profile."""

import time
from dataclasses import dataclass, field, replace

import numpy as np

from benchmarks.slow.profile import NAMES, SlowFit, to_coordinate, to_parameters, to_point
from benchmarks.slow.series import DAY
from jhmc.estimators.likelihood.fit import fit, penalty
from jhmc.estimators.likelihood.records import Observations

INTERVALS = (*NAMES, "feller_ratio")
ALLOWED = 0.15  # in standard errors, and in the signed root
# How far an end that the fit leaves open is checked to be open, in its coordinate.
OPEN_END = 2.5
# Added to the fit's point, in the order of NAMES.
FAR_STARTS = {
    "fast variance": (0.5, 1.2, 0, 0.4, 0.3, 1, 0, 0),
    "slow variance": (-0.5, -1, 0, -0.3, 0.3, -1.5, -0.03, 0.7),
}


@dataclass
class Audit:
    withheld: dict[str, str]
    no_fit: bool  # no parameter is given
    findings: list[str] = field(default_factory=list)  # which must then name the cause
    estimates: dict[str, float] = field(default_factory=dict)  # (fit − slow)/se
    ends: dict[str, float] = field(default_factory=dict)  # slow root − aim: above 0 is too wide
    far_gain: float | None = None  # the most that a search from afar adds to the log likelihood
    log_likelihood_error: float | None = None
    unchecked: list[str] = field(default_factory=list)  # such as where a slow search stalled
    seconds: float = 0.0

    def misses(self):
        return {name: x for name, x in (self.estimates | self.ends).items() if abs(x) > ALLOWED}


def slow_fit(obs, result, fineness=1.0):
    """On a grid that reaches far above any likely variance."""
    returns = np.diff(obs.log_price)
    sizes = np.lib.stride_tricks.sliding_window_view(np.abs(returns), 9)
    left_out = np.isnan(result.states.log_density[1:])  # as stale prices may be
    obs, returns = replace(obs, skipped=left_out), np.where(left_out, np.nan, returns)
    top = 2.5 * np.median(sizes, axis=1).max() / np.sqrt(DAY)
    while True:
        slow = SlowFit(returns, DAY, top, penalty(obs, "price"), result.parameters, fineness)
        if not slow.time_at_top > 1e-3:
            return slow
        top *= 1.5


def audit(log_price, names=INTERVALS, from_afar=False, fineness=1.0):
    began = time.process_time()
    obs = Observations(log_price, None, DAY)
    result = fit(obs)
    report = Audit(dict(result.withheld), no_fit=result.estimates.keys().isdisjoint(NAMES))
    if report.no_fit:
        report.findings = list(result.findings)
        return report
    slow = slow_fit(obs, result, fineness)
    at_fit = slow.start_value + slow.penalty(result.parameters)
    report.log_likelihood_error = result.log_likelihood - at_fit
    if not slow.best.converged:
        report.unchecked.append("maximum")
    for name in (name for name in names if name in result.estimates):
        value, se, *ends = result.estimates[name]
        report.estimates[name] = (value - slow.estimate(name)) / se
        for side, end, aim in zip((-1, 1), ends, result.roots[name], strict=True):
            key = f"{name} {'low' if side < 0 else 'high'}"
            with np.errstate(divide="ignore"):
                is_open = np.isinf(to_coordinate(name, end))
            end = _far_end(name, value, side) if is_open else end
            root, held = slow.signed_root(name, end)
            # A search that stops short, or in a lower mode, gives too large a root.
            other_ways = _other_ways(obs, slow, name, end)
            while side * (root - aim) > ALLOWED and (way := next(other_ways, None)):
                again = slow.signed_root(name, end, **way)
                root, held = min((root, held), again, key=lambda each: abs(each[0]))
            too_wide = side * (root - aim)
            if too_wide > ALLOWED and not held.converged:
                report.unchecked.append(key)
            else:
                report.ends[key] = max(too_wide, 0.0) if is_open else too_wide
    if from_afar:
        starts = [_crashes_alone(slow), _many_jumps(slow)]
        starts += [slow.best.x + far for far in FAR_STARTS.values()]
        report.far_gain = max(slow.search(start).value for start in starts) - slow.best.value
    report.seconds = time.process_time() - began
    return report


def _other_ways(obs, slow, name, end):
    yield {"start": _crashes_alone(slow)}
    # The fit only suggests where to look. The slow likelihood still gives the value there.
    if name in NAMES and (held := fit(obs, fix={name: end}, intervals=False).parameters):
        yield {"start": to_point(held)}
    yield {"stages": 5}


def _crashes_alone(slow):
    """The maximum, but with jumps like the few largest returns."""
    returns = slow.returns[~np.isnan(slow.returns)]
    largest = returns[np.abs(returns) > np.abs(returns).max() / 2]
    jumps = {"intensity": len(largest) / (len(returns) * DAY), "jump_mean": largest.mean()}
    jumps["jump_sd"] = max(largest.std(), 3 * returns.std())
    return to_point(to_parameters(slow.best.x) | jumps)


def _many_jumps(slow):
    """The maximum, but with 20 jumps a year, each about as large as a day's move."""
    jumps = {"intensity": 20, "jump_mean": 0, "jump_sd": 1.2 * np.nanstd(slow.returns)}
    return to_point(to_parameters(slow.best.x) | jumps)


def _far_end(name, value, side):
    if name == "rho":
        return 0.97 * side
    return value * np.exp(OPEN_END * side)
