"""An estimator of your own. least_squares.yaml compares it with the built-in one."""

import numpy as np

import jhmc


@jhmc.estimator(
    truths={"half_life": lambda model: np.log(2) / model.kappa},
    labels={"half_life": r"t_{1/2}"},
)
def least_squares(x, known, skip=0):
    """Regress each variance on the one before: E[Y'] = θ + (Y − θ)·exp(−κ·dt)."""
    y = x.variance[skip:]
    slope, level = np.polyfit(y[:-1], y[1:], 1)
    kappa = -np.log(slope) / x.dt
    return {"theta": level / (1 - slope), "kappa": kappa, "half_life": np.log(2) / kappa}
