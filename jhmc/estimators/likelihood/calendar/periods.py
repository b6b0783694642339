"""From prices without their variance to the evenly spaced `Periods` that the filter reads."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.likelihood.calendar.steps import Steps, past_mean, variance_ratio
from jhmc.estimators.likelihood.records import MIN_STEPS, Index, Observations
from jhmc.model.statistics import Array

LONGEST_GAP = 2520  # periods: by then the variance has forgotten where it was


@dataclass(frozen=True)
class Periods:
    """What is seen of consecutive steps of length h. NaN is not seen."""

    h: float
    returns: Array
    realised: Array | None = None  # a noisy reading of the step's ∫Y dt + `noise`
    noise: float = 0.0
    return_noise: float = 0.0  # a variance
    excess: Array | None = None  # log(1 + r²/its usual size), if the readings hold the returns
    nights: Array | None = None  # the standardised return of the night that opens the step
    coverage: float = 1.0  # the mean root of the share of a step that its return covers

    def with_gaps(self, lengths: Index) -> tuple["Periods", Index]:
        """With each step the last of so many, the others unseen; and where each ends."""
        ends = np.append(0, np.cumsum(np.minimum(lengths, LONGEST_GAP)))
        spread = {}
        for name, values in vars(self).items():
            if isinstance(values, np.ndarray):
                spread[name] = np.full(ends[-1], np.nan)
                spread[name][ends[1:] - 1] = values
        return replace(self, **spread), ends  # type: ignore[arg-type]


class FilterInput(NamedTuple):
    periods: Periods
    rows: Index  # that have a state
    ends: Index  # for each of those rows, how many periods have passed
    first: Index  # of each period that has a return, among the ordinary steps
    diagnostics: dict[str, float]


def row_by_row(obs: Observations, steps: Steps) -> FilterInput:
    periods = Periods(obs.dt, steps.spread(steps.returns))
    if obs.realised is not None:
        realised = steps.spread(steps.of(obs.realised))
        realised[realised == 0] = np.nan  # the market was shut
        readings = realised[~np.isnan(realised)]
        if len(readings) < MIN_STEPS or np.ptp(readings) <= 1e-12 * readings.max():
            raise InputError(
                f"the realised variance needs at least {MIN_STEPS} positive values that "
                "differ; check its column, or leave it out to estimate from the price alone"
            )
        usual = np.exp(past_mean(np.log(realised), 0.7))
        periods = replace(periods, realised=realised, excess=np.log1p(periods.returns**2 / usual))
    lengths = obs.lengths
    if lengths is None:
        lengths = np.ones(steps.total, np.intp) if obs.ordinary is None else 2 - obs.ordinary
    periods, ends = periods.with_gaps(lengths)
    rows, first = np.arange(steps.total + 1), np.arange(steps.n)
    return FilterInput(periods, rows, ends, first, ratio_diagnostics(steps.returns))


def ratio_diagnostics(returns: Array) -> dict[str, float]:
    return dict(zip(("variance_ratio", "variance_ratio_se"), variance_ratio(returns), strict=True))
