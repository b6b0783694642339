"""The one entry to the likelihood estimator."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from jhmc import compiling
from jhmc.errors import InputError
from jhmc.estimators.likelihood.hidden.fit import fit_price_alone
from jhmc.estimators.likelihood.maximum.intervals import Answers
from jhmc.estimators.likelihood.maximum.solve import Fitting
from jhmc.estimators.likelihood.observed.fit import fit_with_variance
from jhmc.estimators.likelihood.records import (
    JUMP_PARAMETERS,
    MIN_STEPS,
    MODEL,
    Fit,
    JumpModel,
    Observations,
    Progress,
)
from jhmc.estimators.likelihood.steps import Steps, mean_return
from jhmc.theory.intervals import Z95


def fit(
    obs: Observations,
    *,
    fix: Mapping[str, float] | None = None,
    jumps: JumpModel | None = None,
    intervals: bool = True,
    progress: Progress | None = None,
    states: bool = True,
    compiled: bool | None = None,
) -> Fit:
    """Estimate the model (1.3) from prices, with their variance, a reading of it, or neither.

    What the data cannot identify is in `withheld`, with the reason. Raises InputError where
    nothing at all can be estimated. `states=False` saves the time of the states and forecasts.
    The filter is `compiled` if numba is there, unless told otherwise.
    """
    _check(obs)
    if fix or jumps not in (None, "price") or not intervals:
        raise InputError("`fix`, `jumps` and `intervals` cannot be set yet")
    if obs.skipped is not None:
        ordinary = ~obs.skipped if obs.ordinary is None else obs.ordinary & ~obs.skipped
        obs = replace(obs, ordinary=ordinary)
    # Once it has freed a block this large, glibc keeps smaller ones. Otherwise each evaluation
    # gets its arrays from the system anew, which takes a third of the time.
    np.empty(30 * 2**20, np.uint8)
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
        answers = Answers()
        rate, se = mean_return(steps.returns, obs.dt)
        answers.give("mean_return", rate, se, rate - Z95 * se, rate + Z95 * se)
        if obs.variance is None:
            fitting = Fitting(
                compiling.available() if compiled is None else compiled, states, progress
            )
            result = fit_price_alone(obs, steps, answers, fitting)
        else:
            result = fit_with_variance(
                obs, obs.variance, steps, answers, Fitting(False, states, progress)
            )
    if not answers.estimates:
        raise InputError("nothing can be estimated from these data; check their columns and units")
    if progress:
        progress(1.0)
    given = answers.estimates
    return replace(
        result,
        estimates={name: given[name] for name in (*MODEL, *JUMP_PARAMETERS) if name in given}
        | given,
        withheld=answers.withheld,
        diagnostics={name: float(x) for name, x in result.diagnostics.items() if math.isfinite(x)},
    )


def _check(obs: Observations) -> None:
    rows = len(obs.log_price)
    if not 0 < obs.dt < math.inf:
        raise InputError(f"the step must be a positive number of years, such as 1/252: {obs.dt}")
    for name in ("variance", "ordinary", "clock", "realised"):
        values, size = getattr(obs, name), rows if name == "variance" else rows - 1
        if values is not None and len(values) != max(size, 0):
            raise InputError(f"{rows} prices need {size} values of `{name}`, not {len(values)}")
    if not np.isfinite(obs.log_price).all():
        raise InputError("every price must be a positive, finite number; drop the other rows")
    if obs.variance is not None and not (np.isfinite(obs.variance) & (obs.variance >= 0)).all():
        raise InputError("every variance must be finite and not negative; drop the other rows")
    if obs.realised is not None:
        if obs.variance is not None:
            raise InputError("give the variance or the realised variance, not both")
        if (obs.realised < 0).any() or np.isinf(obs.realised).any():
            raise InputError("a realised variance must be finite and not negative, or missing")
