"""Paths of the price after the last row, from the exact sampler."""

import math

import numpy as np

from jhmc import compiling
from jhmc.errors import InputError
from jhmc.estimators.forecast.origin import Dynamics, Origin, check_count
from jhmc.estimators.likelihood.records import Fit, Observations
from jhmc.model.jumps import JumpLaw, jump_law
from jhmc.model.parameters import PARAMETERS, Model
from jhmc.model.statistics import Array
from jhmc.sampling.arithmetic import LEAST_Y
from jhmc.sampling.grid import Engine, Grid
from jhmc.sampling.paths import batches_of_paths
from jhmc.sampling.streams import Role, stream
from jhmc.sampling.substeps import substeps

MAX_PRICES = 2 * 10**8  # 1.6 GB
LONG_PATH = 100  # steps, from which the compiled loop is the quicker; both give the same paths
TICKS = 16  # in the mean row, where rows differ in length: each ends at the nearest tick


def scenarios(
    fit: Fit, obs: Observations, steps: int, paths: int = 1000, seed: int | None = None
) -> Array:
    """Prices with the shape (paths, steps + 1), whose first column is the last of `obs`."""
    returns = log_returns(Origin.of(fit, obs), steps, paths, seed)
    prices = np.exp(returns, out=returns)
    prices *= math.exp(obs.log_price[-1])
    return prices


def log_returns(origin: Origin, steps: int, paths: int, seed: int | None) -> Array:
    """From the last row to each of the next, along paths that start from the variance's law."""
    origin.years(steps)  # refuses too many
    check_count("paths", paths)
    if seed is None:
        seed = int(np.random.default_rng().integers(2**48))
    check_count("seed", seed, least=0)
    if paths > MAX_PRICES // (steps + 1):
        raise InputError(
            f"{paths:,} paths of {steps:,} steps are over the limit of {MAX_PRICES:,} prices; "
            "draw them in parts, each with a seed of its own"
        )
    lengths = origin.schedule.lengths
    tick = float(lengths.mean()) / (1 if len(lengths) == 1 else TICKS)
    ticks = np.maximum(np.round(np.cumsum(np.resize(lengths, steps)) / tick), 1).astype(int)
    rows = np.append(0, ticks)

    model = Model(**{name: getattr(origin.dynamics, name) for name in PARAMETERS}, s0=1.0)
    dt = tick / substeps("chi2", model, tick)
    T = float(rows[-1] * tick)
    engine: Engine = "numba" if T / dt >= LONG_PATH and compiling.available() else "numpy"
    grid = Grid(model, _jumps(origin.dynamics), "chi2", dt, int(seed), engine)
    nodes, weights = origin.variance
    starts = np.maximum(stream(grid.seed, Role.START, 0).choice(nodes, paths, p=weights), LEAST_Y)
    result = np.empty((paths, steps + 1))
    for batch in batches_of_paths(grid, T, tick, range(paths), ("log_S",), starts=starts):
        result[batch.paths.start : batch.paths.stop] = batch.log_price[:, rows]
    return result


def _jumps(p: Dynamics) -> JumpLaw | None:
    if not p.intensity:
        return None
    law = {"law": "normal", "intensity": p.intensity, "mean": p.jump_mean, "sd": p.jump_sd}
    if p.variance_jump_mean:
        law["variance_mean"] = p.variance_jump_mean
    return jump_law(law)
