"""What a step adds to a path, whatever the scheme. Both loops call these."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jhmc.model.parameters import Model
from jhmc.model.statistics import Array
from jhmc.sampling.schemes import Constants, Real, Scheme

BLOCK = 80  # paths that share their streams; changing it changes every path


def summands(y: Real, y_next: Real, u: Real) -> tuple[Real, Real, Real, Real, Real]:
    """Section 6's terms of I1/h, I2/h, I3, ∫√Y dW/√h and ∫dW/√Y/√h."""
    inverse = 1.0 / y
    return y, inverse, (y_next - y) * inverse, u, u * inverse


def log_return(y: Real, root: Real, u: Real, b: Real, d: Constants) -> Real:
    """(μ − Y/2)h + √Y(ρΔW + √(1−ρ²)ΔB), where ΔB = b√h: (1.6) without its jumps."""
    return d[0] - d[1] * y + d[2] * u + d[3] * root * b


def return_constants(m: Model, h: float) -> Constants:
    return m.mu * h, h / 2, m.rho * math.sqrt(h), math.sqrt((1 - m.rho**2) * h)


class Streams(NamedTuple):
    """A block's generators. None where the scheme or the observer has no use for one."""

    w: np.random.Generator
    gamma: np.random.Generator | None
    b: np.random.Generator | None


class Coefficients(NamedTuple):
    c: Constants  # of the scheme's step
    d: Constants  # of `log_return`
    shape: float  # of the gamma variates


# loop(scheme, coefficients, streams, state, n, Y, X) takes n steps in place. The rows of `state`
# are Y and the five sums. Where Y and X are given, they receive each new Y and log return.
Loop = Callable[
    [Scheme, Coefficients, list[Streams], Array, int, Array | None, Array | None],
    None,
]
