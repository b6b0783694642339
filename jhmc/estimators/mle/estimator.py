"""`estimator: mle`. Its formulas are in `jhmc.theory`."""

from typing import Any

from jhmc.estimators.contract import Estimate, Estimator
from jhmc.model.parameters import DRIFT, Known, Model
from jhmc.model.statistics import Statistics
from jhmc.theory import intervals
from jhmc.theory.mle import mle


def _estimates(x: Statistics, known: Known) -> dict[str, Estimate]:
    values, errors = mle(x, known), intervals.standard_errors(x, known)
    return dict(zip(DRIFT, map(Estimate, values, errors), strict=True))


def _events(x: Statistics, known: Known, model: Model) -> dict[str, Any]:
    events = {
        "ellipse_coverage": intervals.in_ellipse(x, known, model.theta, model.kappa),
        "rejection_rate": intervals.boundary_statistic(x, known) > intervals.Z95**2,
    }
    if model.critical and (known.sigma, known.rho) == (model.sigma, model.rho):
        events["critical_ellipse_coverage"] = intervals.in_critical_ellipse(x, model)
    return events


MLE = Estimator(
    "mle",
    _estimates,
    sees="statistics",
    events=_events,
    flags={"rejection_rate": "asymptotic"},
    recomputed=True,
    seconds=lambda rows: 3e-8,
    holds_gil=False,
)
