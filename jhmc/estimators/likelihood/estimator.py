"""`estimator: likelihood`: the fit of `jhmc estimate`, on a study's paths."""

from jhmc.estimators.contract import Estimate, Estimator
from jhmc.estimators.likelihood.fit import MIN_STEPS, fit
from jhmc.estimators.likelihood.records import Observations
from jhmc.model.parameters import PARAMETERS, Known
from jhmc.model.sample_path import Observed


def _estimates(x: Observed, known: Known) -> dict[str, Estimate | None]:
    return dict.fromkeys(PARAMETERS) | fit(Observations(x.log_price, x.variance, x.dt)).estimates


LIKELIHOOD = Estimator(
    "likelihood",
    _estimates,
    sees="series",
    uses_known=False,
    least_steps=MIN_STEPS,
    seconds=lambda rows: 5e-4 + 1.5e-7 * rows,
)
