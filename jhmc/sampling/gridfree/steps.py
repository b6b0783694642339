"""How many steps each stretch between horizons takes, and what the sampler refuses."""

import math
from collections.abc import Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

from jhmc.errors import InputError
from jhmc.model.parameters import Model
from jhmc.sampling.gridfree.reach import zeta_range

MAX_STEPS = 10_000  # in one stretch
MAX_FELLER_RATIO = 1e6
START_RANGE = (1e-6, 1e3)  # of y0/θ

# Accuracy. The inverse Gaussian fits worst on steps of middling length, so avoid those.
_SHORT = 2.5  # the longest of the short steps
_LONG, _LATE = 100.0, 150.0  # a stretch this long, to a horizon this late, takes one step
_PER_HORIZON = 8  # a short step is at most this small a part of its horizon

# Double precision. The variance of A is what remains when terms of size z, or F·h, cancel.
_MAX_Z = 1e8
_MAX_F_H = 1e10
_SHORTEST, _LONGEST = 1e-12, 1e8

_USE_A_GRID = "use a grid, such as {scheme: chi2, dt: ...}"


class Stretch(NamedTuple):
    """The steps between two horizons: how many, their length, and the range of ζ on them."""

    steps: int
    h: float
    low: float
    high: float


def choose_steps(
    model: Model, horizons: Sequence[float], steps: int | None = None
) -> tuple[int, ...]:
    """The number of steps in each stretch between ascending horizons. It builds no table.

    `steps`, from 1 to `MAX_STEPS`, sets the number for every stretch. Raises `InputError` for
    anything that the sampler cannot draw.
    """
    return tuple(stretch.steps for stretch in plan(model, horizons, steps))


def as_X(model: Model, Y: Any) -> Any:
    return 2 * model.feller_ratio * Y / model.theta


def plan(model: Model, horizons: Sequence[float], steps: int | None) -> list[Stretch]:
    """The stretches that end at each horizon, in time units of 1/κ."""
    _check_model(model)
    spans = list(pairwise([0.0, *horizons]))
    if not spans or not all(start < end < math.inf for start, end in spans):
        raise InputError("horizons must be positive and finite, and in ascending order")
    if steps is not None and not (isinstance(steps, Integral) and 1 <= steps <= MAX_STEPS):
        raise InputError(f"steps must be a whole number from 1 to {MAX_STEPS}, or left out")
    return [_stretch(model, start, end, steps) for start, end in spans]


def _check_model(model: Model) -> None:
    F = model.feller_ratio
    start = 1.0 if isinstance(model.y0, str) else model.y0 / model.theta
    if not 1 <= F <= MAX_FELLER_RATIO:
        why = "below 1, ∫du/Y can be infinite" if F < 1 else "above that, rounding spoils it"
        raise InputError(
            f"gridfree needs a Feller ratio 2θκ/σ² from 1 to {MAX_FELLER_RATIO:g} ({why}), and "
            f"this one is {F:.13g}. Change sigma, or {_USE_A_GRID}"
        )
    if not START_RANGE[0] <= start <= START_RANGE[1]:
        raise InputError(
            f"gridfree needs y0/theta from {START_RANGE[0]:g} to {START_RANGE[1]:g}, and it is "
            f"{start:g}. Move y0 nearer to theta, or {_USE_A_GRID}"
        )


def _stretch(model: Model, start: float, end: float, steps: int | None) -> Stretch:
    F, length = model.feller_ratio, model.kappa * (end - start)
    refusal = f"gridfree cannot sample from T = {start:.12g} to {end:.12g} in double precision"
    longest = min(_LONGEST, _MAX_F_H / F)
    if not _SHORTEST <= length <= MAX_STEPS * longest:
        fault = "short. Lengthen" if length < _SHORTEST else "long. Shorten"
        raise InputError(f"{refusal}: it is too {fault} it, or {_USE_A_GRID}")
    fewest = _count(length, longest)
    count = steps or max(fewest, _accurate_steps(length, model.kappa * end))
    if count < fewest:
        raise InputError(
            f"{refusal} with steps: {steps}. Take at least {fewest}, leave steps out, "
            f"or {_USE_A_GRID}"
        )
    h = length / count
    X0 = None if model.stationary else as_X(model, model.y0)
    low, high = zeta_range(F, X0, model.kappa * start, h, count)
    if high > math.log(_MAX_Z):
        remedy = "Take fewer steps" if steps and steps > 1 else "Lengthen it, raise sigma"
        raise InputError(f"{refusal}: Y hardly moves in a step. {remedy}, or {_USE_A_GRID}")
    return Stretch(int(count), h, low, high)


def _accurate_steps(length: float, horizon: float) -> int:
    if length >= _LONG and horizon >= _LATE:
        return 1
    return _count(length, min(_SHORT, horizon / _PER_HORIZON))


def _count(length: float, longest: float) -> int:
    """The fewest steps no longer than `longest`, give or take rounding."""
    return max(1, math.ceil(length / longest - 1e-9))
