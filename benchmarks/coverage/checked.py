"""The `likelihood` estimator with its findings as outputs, and with sessions cut from the rows."""

import numpy as np

import jhmc
from jhmc.estimators.likelihood.estimator import LIKELIHOOD
from jhmc.estimators.likelihood.findings import CHECKS
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.records import Observations

# A fit of sessions estimates each of these times (1 − f) to this power, where the nights take the
# share f of the time. See "Nights" in docs/methods/likelihood.md.
POWERS = {"theta": 1, "mu": 1, "sigma": 0.5, "intensity": 1, "mean_return": 1}
POWERS_WITH_VARIANCE = POWERS | {"kappa": 1, "sigma": 1}


def sessions(x, night):
    """Each day's first `night` steps become one, which is not ordinary."""
    a_day = round(1 / (252 * x.dt))
    days, bars = len(x.log_price) // a_day, a_day - night
    rows = (a_day * np.arange(days)[:, None] + np.arange(night, a_day + 1)).ravel()
    clock = np.tile(np.arange(bars + 1), days)[:-1]
    variance = None if x.variance is None else x.variance[rows] * bars / a_day
    return Observations(x.log_price[rows], variance, 1 / (252 * bars), clock < bars, clock)


def closes_with_realised(x, night):
    a_day = round(1 / (252 * x.dt))
    returns = np.diff(x.log_price).reshape(-1, a_day)
    realised = np.sum(returns[:, night:] ** 2, axis=1)
    return Observations(x.log_price[::a_day], None, 1 / 252, realised=realised)


@jhmc.estimator(truths={name: LIKELIHOOD.truths[name] for name in ("intensity", "mean_return")})
def checked(x, known, jumps=None, intervals=True, night=0, realised=False):
    obs, powers = Observations(x.log_price, x.variance, x.dt), {}
    if realised:
        obs = closes_with_realised(x, night)
    elif night:
        obs, powers = sessions(x, night), POWERS if x.variance is None else POWERS_WITH_VARIANCE
    result = fit(obs, jumps=jumps, intervals=intervals)

    outputs = {name: result.estimates.get(name) for name in result.names}
    for name, power in powers.items():
        if outputs[name]:
            factor = (1 - night * 252 * x.dt) ** -power
            outputs[name] = jhmc.Estimate(*(factor * each for each in outputs[name]))
    outputs |= {f"finding_{c.key}": float(c.key in result.finding_keys) for c in CHECKS}
    if result.no_variance_jumps:
        outputs["variance_jumps_shown"] = float(result.no_variance_jumps.rejected)
    return outputs
