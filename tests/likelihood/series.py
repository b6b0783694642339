"""Exact paths of the market case, and checks of many fits against a truth."""

from functools import cache

import numpy as np

from jhmc import compiling
from jhmc.estimators.likelihood.records import Observations
from jhmc.model.jumps import jump_law
from jhmc.model.parameters import Model
from jhmc.sampling.grid import Grid
from jhmc.sampling.paths import observe
from jhmc.sampling.substeps import substeps

MARKET = {"theta": 0.04, "kappa": 4, "mu": 0.08, "rho": -0.7, "feller_ratio": 2}
CRASHES, SMALL = (3, -0.04, 0.04), (15, -0.015, 0.02)  # intensity, mean and sd
FIVE = ("theta", "kappa", "mu", "sigma", "rho")


@cache
class Sample:
    """Paths with some of the market's parameters changed."""

    def __init__(self, paths, T=20, every=1 / 252, jumps=CRASHES, **changes):
        self.model, self.dt = Model(**MARKET | changes), every
        keys = ("intensity", "mean", "sd", "variance_mean")
        law = jumps and jump_law(dict(zip(keys, jumps, strict=False), law="normal"))
        self.truths = {name: getattr(self.model, name) for name in FIVE}
        step = every / substeps("chi2", self.model, every)
        grid = Grid(self.model, law, "chi2", step, 7, "numba" if compiling.available() else "numpy")
        self.paths = list(observe(grid, T, every, range(paths), ("Y", "log_S", "J")))

    def observations(self, variance):
        return [Observations(p["log_S"], p["Y"] if variance else None, self.dt) for p in self.paths]


def says(result, words):
    return any(words in finding for finding in result.findings)


def off(fits, name, truth):
    """How far the fits' mean lies from a value, in the standard errors that they claim for it."""
    values, errors, _, _ = np.transpose([f.estimates[name] for f in fits])
    return abs(values.mean() - truth) * len(fits) / np.linalg.norm(errors)


def covers(fits, name, truth):
    """Whether the intervals hold a value 95% of the time, within 4 binomial standard errors."""
    share = np.mean([f.estimates[name].low < truth < f.estimates[name].high for f in fits])
    return abs(share - 0.95) < 4 * np.sqrt(0.95 * 0.05 / len(fits))
