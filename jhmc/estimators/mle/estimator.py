"""`estimator: mle`. Its formulas are in `jhmc.theory`."""

from typing import Any

import numpy as np

from jhmc.estimators.contract import Caveat, Estimate, Estimator
from jhmc.model.parameters import DRIFT, Known, Model
from jhmc.model.statistics import Array, Statistics
from jhmc.theory import intervals
from jhmc.theory.laws import StandardNormal
from jhmc.theory.mle import mle

_ASYMPTOTIC = Caveat(
    "asymptotic",
    "This is the asymptotic test, whose true size at a short horizon is not its level. The "
    "calibrated estimator's test has that size.",
    measures=("rejection_rate",),
)


def _estimates(x: Statistics, known: Known) -> dict[str, Estimate]:
    values, errors = mle(x, known), intervals.standard_errors(x, known)
    return dict(zip(DRIFT, map(Estimate, values, errors), strict=True))


def _boundary_p_value(x: Statistics, known: Known) -> Array:
    """The statistic's limit is χ² with one degree of freedom, by (5.13)."""
    statistic = np.maximum(intervals.boundary_statistic(x, known), 0)
    if not statistic.size:  # a reader asks with no paths what events there are, and needs no scipy
        return statistic
    return 2 * StandardNormal().cdf(-np.sqrt(statistic))


def _events(x: Statistics, known: Known, model: Model) -> dict[str, Any]:
    events = {
        "ellipse_coverage": intervals.in_ellipse(x, known, model.theta, model.kappa),
        "boundary_p_value": _boundary_p_value(x, known),
    }
    if model.critical and (known.sigma, known.rho) == (model.sigma, model.rho):
        events["critical_ellipse_coverage"] = intervals.in_critical_ellipse(x, model)
    return events


MLE = Estimator(
    "mle",
    _estimates,
    sees="statistics",
    events=_events,
    caveats=lambda setup: [_ASYMPTOTIC],
    recomputed=True,
    values_alone=lambda x, known: mle(x, known)._asdict(),
    seconds=lambda rows: 3e-8,
    holds_gil=False,
)
