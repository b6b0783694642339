"""The estimator and the jump law with which release 0.2.0 stored the run in this folder."""

from typing import Literal

import numpy as np

import jhmc


class Uniform(jhmc.CompoundPoisson):
    law: Literal["uniform"] = "uniform"
    width: float

    def sizes(self, rng, n):
        return rng.uniform(-self.width, self.width, n)


@jhmc.estimator(
    truths={"half_life": lambda model: np.log(2) / model.kappa}, labels={"half_life": r"t_{1/2}"}
)
def regression(x, known, skip=0):
    """It fails on some paths and withholds on others, so that the run stores both."""
    y = x.variance[skip:]
    slope = np.polyfit(y[:-1], y[1:], 1)[0]
    if y[-1] < 0.02:
        raise ValueError("the variance ends too low")
    kappa = -np.log(slope) / x.dt
    theta = jhmc.Estimate(y.mean(), se=y.std() / 2)
    return {"theta": theta, "kappa": kappa, "half_life": np.log(2) / kappa if kappa < 8 else None}
