"""The default `dt` and `noise_every` of the methods that have an `every`.

Methods with the same scheme and step see the same path. So those that observe it at different
spacings get one step that divides them all, and one series of noise, as a volatility signature
plot needs.
"""

import math
from collections.abc import Mapping
from functools import partial

from jhmc.config.method import Method
from jhmc.model.parameters import Model
from jhmc.sampling.substeps import substeps

STEP_KEYS = ("dt", "noise_every")
MAX_OBSERVATIONS = 10**7  # of a path
# A common grid may have this many times the steps of the methods' own grids together. Daily and
# weekly rows need about 5; spacings such as 1/252 and 1/365 would need 75.
_MOST_EXTRA = 20


def with_steps(methods: Mapping[str, Method], model: Model, T: float) -> dict[str, Method]:
    """The methods with those defaults filled in. `T` is the longest horizon."""
    methods = _with_dt(methods, model, T)
    noisy = [m for m in methods.values() if m.noise and m.every and not m.noise_every]
    for name, method in methods.items():
        if method in noisy:
            spacing = _noise_spacing([m for m in noisy if m.shares_paths_with(method)], T)
            if spacing and spacing != method.every:
                methods[name] = method.model_copy(update={"noise_every": spacing})
    return methods


def _noise_spacing(methods: list[Method], T: float) -> float | None:
    """The longest time that divides each one's `every`."""
    spacings = sorted({method.every for method in methods if method.every})
    if (ticks := _ticks(spacings, T)) is None:
        return None
    return spacings[0] / (ticks // round(T / spacings[0]))


def _ticks(spacings: list[float], T: float) -> int | None:
    """The fewest equal parts of T that hold every spacing's rows, unless they are too many."""
    rows = [round(T / every) for every in spacings]
    if not all(math.isclose(n * every, T) for n, every in zip(rows, spacings, strict=True)):
        return None  # a spacing that does not divide T is refused later, by name
    ticks = math.lcm(*rows)
    return ticks if ticks <= MAX_OBSERVATIONS else None


def _with_dt(methods: Mapping[str, Method], model: Model, T: float) -> dict[str, Method]:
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
    """By spacing. From the shortest up, each joins the grid that it makes least finer, if any."""
    step = partial(_common_step, scheme, model, T)
    grids: list[list[float]] = []
    for every in spacings:
        able = [grid for grid in grids if _can_share(scheme, model, T, [*grid, every])]
        if able:
            min(able, key=lambda grid: step(grid) / step([*grid, every])).append(every)
        else:
            grids.append([every])
    return {every: step(grid) for grid in grids for every in grid}


def _can_share(scheme: str, model: Model, T: float, spacings: list[float]) -> bool:
    if _ticks(spacings, T) is None:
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
