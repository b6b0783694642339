from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest

from jhmc.estimators.likelihood.records import Observations
from jhmc.model.jumps import jump_law
from jhmc.model.parameters import Model
from jhmc.sampling.paths import observe
from jhmc.sampling.walk import Grid

MARKET = {"theta": 0.04, "kappa": 4, "mu": 0.08, "rho": -0.7, "feller_ratio": 2}
CRASHES = {"law": "normal", "intensity": 3, "mean": -0.04, "sd": 0.04}


class Sample:
    """Paths of the market case, with some of its parameters changed."""

    def __init__(self, paths, T=20, every=1 / 252, substeps=16, jumps=True, **changes):
        self.model, self.dt = Model(**MARKET | changes), every
        engine = "numba" if find_spec("numba") else "numpy"
        law = jump_law(CRASHES) if jumps else None
        grid = Grid(self.model, law, "implicit", every / substeps, 7, engine)
        self.paths = list(observe(grid, T, every, range(paths), ("Y", "log_S", "J")))

    def observations(self, variance=True):
        return [Observations(p["log_S"], p["Y"] if variance else None, self.dt) for p in self.paths]


@pytest.fixture(scope="session")
def sample():
    return cache(Sample)


@pytest.fixture(scope="session")
def daily(sample):
    return sample(400)


@pytest.fixture(scope="session")
def errors():
    """How many Monte Carlo standard errors the fits' mean lies from a value."""

    def distance(fits, name, truth):
        values = np.array([f.estimates[name].value for f in fits if name in f.estimates])
        return abs(values.mean() - truth) / (values.std(ddof=1) / np.sqrt(len(values)))

    return distance


@pytest.fixture(scope="session")
def covers():
    """Whether the intervals hold a value 95% of the time, within 4 binomial standard errors."""

    def check(fits, name, truth):
        given = [f.estimates[name] for f in fits if name in f.estimates]
        share = np.mean([e.low < truth < e.high for e in given])
        return abs(share - 0.95) < 4 * np.sqrt(0.95 * 0.05 / len(given))

    return check
