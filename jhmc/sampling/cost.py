"""Rough guesses at the loops' speed, for planning. No path depends on them."""

from jhmc.sampling.grid import Grid
from jhmc.sampling.schemes import SCHEMES
from jhmc.sampling.streams import Variate

# In ns, from benchmarks/loops.py and draws.py on an AMD Zen 5.
_COSTS = {
    "numba": {"step": 0.8, "price": 1.0, "draw": 1.1, "gamma": 3.5, "small gamma": 20.0},
    "numpy": {"step": 6.0, "price": 8.0, "draw": 7.5, "gamma": 14.0, "small gamma": 28.0},
}
_JUMP = 40.0  # in either loop


def nanoseconds(grid: Grid, prices: bool, controls: bool = False) -> float:
    """For one path and step, in a full batch."""
    cost = _COSTS[grid.engine]
    variates = SCHEMES[grid.scheme].recipe(grid.model, grid.dt).variates
    total = cost["step"] + sum(cost[_kind(variate)] for variate in variates)
    if controls:
        total += cost["step"]
    if prices:
        total += cost["price"] + cost["draw"]
    if prices and grid.jumps:
        total += _JUMP * grid.jumps.rate() * grid.dt * (4 if grid.variance_jumps else 1)
        if grid.jumps.brownian_variance():
            total += cost["draw"] + 1
    return total


def _kind(variate: Variate) -> str:
    if variate.law != "standard_gamma":
        return "draw"
    return "small gamma" if variate.arguments[0] < 1 else "gamma"
