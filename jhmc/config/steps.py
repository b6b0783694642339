"""The step `dt` of the methods that give only `every`.

Methods with the same scheme and step see the same path. So those that observe it at different
spacings get one step that divides them all, as a volatility signature plot needs.
"""

import math
from collections.abc import Mapping

from jhmc.config.method import Method
from jhmc.model.parameters import Model
from jhmc.sampling.substeps import substeps

MAX_OBSERVATIONS = 10**7  # of a path
# A common grid may have this many times the steps of the methods' own grids together. Daily and
# weekly rows need about 5; spacings such as 1/252 and 1/365 would need 75.
_MOST_EXTRA = 20


def with_steps(methods: Mapping[str, Method], model: Model, T: float) -> dict[str, Method]:
    """The methods, each with a `dt` if it has a grid. `T` is the longest horizon."""
    spacings: dict[str, set[float]] = {}  # by scheme
    for method in methods.values():
        if method.every and not method.dt:
            spacings.setdefault(method.scheme, set()).add(method.every)
    steps = {scheme: _steps(scheme, model, T, sorted(own)) for scheme, own in spacings.items()}
    return {
        name: m.model_copy(update={"dt": steps[m.scheme][m.every]}) if m.every and not m.dt else m
        for name, m in methods.items()
    }


def _steps(scheme: str, model: Model, T: float, spacings: list[float]) -> dict[float, float]:
    """By spacing. From the shortest up, each joins the first grid that can take it."""
    grids: list[list[float]] = []
    for every in spacings:
        grid = next((g for g in grids if _can_share(scheme, model, T, [*g, every])), None)
        if grid is None:
            grids.append([every])
        else:
            grid.append(every)
    return {every: _common_step(scheme, model, T, grid) for grid in grids for every in grid}


def _can_share(scheme: str, model: Model, T: float, spacings: list[float]) -> bool:
    rows = [round(T / every) for every in spacings]
    if not all(math.isclose(n * every, T) for n, every in zip(rows, spacings, strict=True)):
        return False  # a spacing that does not divide T is refused later, by name
    if math.lcm(*rows) > MAX_OBSERVATIONS:
        return False
    own_steps = sum(T / every * substeps(scheme, model, every) for every in spacings)
    return T / _common_step(scheme, model, T, spacings) <= _MOST_EXTRA * own_steps


def _common_step(scheme: str, model: Model, T: float, spacings: list[float]) -> float:
    """The longest that divides every spacing, and gives each at least its own substeps."""
    shortest, *others = spacings
    if not others:
        return shortest / substeps(scheme, model, shortest)
    rows = {every: round(T / every) for every in spacings}
    ticks = math.lcm(*rows.values())
    needed = max(n * substeps(scheme, model, every) for every, n in rows.items())
    steps = ticks * -(-needed // ticks)
    # In this form it is the shortest spacing's own step to the last bit, wherever that will do.
    return shortest / (steps // rows[shortest])
