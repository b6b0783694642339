"""The one entry to the estimators for discrete data."""

import math
from dataclasses import replace

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.likelihood.price_alone import fit_price_alone
from jhmc.estimators.likelihood.records import Fit, Observations, Progress
from jhmc.estimators.likelihood.steps import Steps
from jhmc.estimators.likelihood.with_variance import fit_with_variance

MIN_STEPS = 20


def fit(obs: Observations, *, progress: Progress | None = None) -> Fit:
    """Estimate the model (1.3) from prices and variances, or from prices alone.

    What the data cannot identify is in `withheld`, with the reason. Every number in `estimates`
    and `diagnostics` is finite. Raises InputError where nothing at all can be estimated.
    """
    _check(obs)
    # Degenerate data end in NaN or inf, which the estimators turn into reasons.
    with np.errstate(all="ignore"):
        steps = Steps(obs)
        if steps.n < MIN_STEPS:
            raise InputError(
                f"an estimate needs at least {MIN_STEPS} ordinary steps between rows, and the "
                f"data have {max(steps.n, 0)}; give a longer series"
            )
        if np.ptp(steps.returns) <= 1e-14 * np.abs(obs.log_price).max():
            raise InputError(
                "the price is constant, or grows at a constant rate, so there is nothing to "
                "estimate; check that the right column is the price"
            )
        if obs.variance is None:
            result = fit_price_alone(obs, steps)
        else:
            result = fit_with_variance(obs.variance, obs.dt, steps)
    if not result.estimates:
        raise InputError("nothing can be estimated from these data; check their columns and units")
    finite = {name: float(x) for name, x in result.diagnostics.items() if math.isfinite(x)}
    return replace(result, diagnostics=finite)


def _check(obs: Observations) -> None:
    rows = len(obs.log_price)
    if not 0 < obs.dt < math.inf:
        raise InputError(f"the step must be a positive number of years, such as 1/252: {obs.dt}")
    for name, size in (("variance", rows), ("ordinary", rows - 1), ("clock", rows - 1)):
        values = getattr(obs, name)
        if values is not None and len(values) != max(size, 0):
            raise InputError(f"{rows} prices need {size} values of `{name}`, not {len(values)}")
    if not np.isfinite(obs.log_price).all():
        raise InputError("every price must be a positive, finite number; drop the other rows")
    if obs.variance is not None and not (np.isfinite(obs.variance) & (obs.variance >= 0)).all():
        raise InputError("every variance must be finite and not negative; drop the other rows")
