"""`estimator: calibrated`."""

from typing import Any

from jhmc.estimators.calibrated.caveats import caveats
from jhmc.estimators.calibrated.inference import boundary_p_value, ends_and_estimates
from jhmc.estimators.contract import Estimate, Estimator
from jhmc.model.parameters import Known, Model
from jhmc.model.statistics import Statistics


def _estimates(s: Statistics, known: Known) -> dict[str, Estimate]:
    low, value, high = ends_and_estimates(s, known)
    return {
        "theta": Estimate(value.theta, low=low.theta, high=high.theta),
        "kappa": Estimate(value.kappa, low=low.kappa, high=high.kappa),
        "mu": Estimate(value.mu, low=low.mu, high=high.mu),
    }


def _events(s: Statistics, known: Known, model: Model) -> dict[str, Any]:
    return {"boundary_p_value": boundary_p_value(s, known)}


CALIBRATED = Estimator(
    "calibrated",
    _estimates,
    sees="statistics",
    events=_events,
    caveats=caveats,
    revision=1,
    unbounded=True,
    seconds=lambda rows: 6e-6,
    holds_gil=False,  # numpy's loops take over 80% of its time, and threads share its tables
)
