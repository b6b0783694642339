"""A lattice over (F, κT, y0/θ) that reaches every model, and interpolation between its nodes.

Each axis is mapped to [0, 1] so that the quantiles of r are nearly linear between few nodes.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from jhmc.estimators.calibrated.roots import Quadratic, Tested
from jhmc.model.statistics import Array

Shape = tuple[int, int, int]
Place = tuple[Array, Array, Array]  # on the three axes, each from 0 to 1

# r approaches its limits like 1/√F and 1/√(κT). At these ends it is within 0.01 of them.
# Below the first κT its law hardly changes, and the promises start at 2.
_MOST_F = 1e4
KAPPAS = (0.2, 0.7, 2.0, 4.0, 8.0, 25.0, 200.0, 4e4)
_MOST_REMOTE = 100.0  # from a start so far from θ, r is close to normal
_LOG_STARTS = np.linspace(math.log(1e-6), math.log(1e4), 20_001)  # of y0/θ


def feller_ratios(nodes: int) -> list[float]:
    """F along the first axis. A lattice with one node there has only F = 1."""
    return [math.cos(x) ** -2 for x in np.linspace(0, _angle(_MOST_F), nodes)]


def starts(nodes: int, F: float, kappa: float) -> Array:
    """y0/θ along the third axis."""
    remoteness = np.tan(np.linspace(-1, 1, nodes) * math.atan(_MOST_REMOTE))
    known = _remoteness(F, kappa, np.exp(_LOG_STARTS))
    return np.exp(np.interp(remoteness, known, _LOG_STARTS))


def locate(q: Quadratic, tested: Tested) -> Place:
    """Where a constrained MLE lies, once it is kept to F ≥ 1 and to the lattice's least κ."""
    kappa = np.maximum(tested.kappa, KAPPAS[0])
    F = np.maximum(tested.F + (kappa - tested.kappa) * q.m, 1)  # keeps the drift at Y = m
    remoteness = _remoteness(F, kappa, q.y0 * kappa / F)
    return (
        np.minimum(_angle(F) / _angle(_MOST_F), 1),
        np.interp(_length(kappa), _length(np.array(KAPPAS)), np.linspace(0, 1, len(KAPPAS))),
        np.clip(0.5 + np.arctan(remoteness) / (2 * math.atan(_MOST_REMOTE)), 0, 1),
    )


def _angle(F: Array | float) -> Array:
    """It grows like √(F − 1) at first, as the weight of ĉ in θ's r does."""
    return np.arctan(np.sqrt(F - 1))


def _length(kappa: Array) -> Array:
    """It rises with κT, and nears its limit like 1/√(κT)."""
    return -1 / (2 + np.sqrt(kappa))


def _remoteness(F: Array | float, kappa: Array | float, start: Array) -> Array:
    """How far the start is from θ, and how much that matters.

    The distance is the signed root of the stationary law's deviance. A short path sees only part
    of the way back to θ, and in a long one that way is a small part of the whole.
    """
    deviance = 2 * F * np.abs(start - 1 - np.log(start))
    return np.copysign(np.sqrt(deviance * kappa / ((1 + kappa) * (1 + kappa / 8))), start - 1)


def interpolator(shape: Shape, place: Place) -> Callable[[Array], Array]:
    """A function from values at the nodes, of this shape, to their linear blend at `place`."""
    corner, shares = np.zeros((), np.intp), []
    for nodes, where in zip(shape, place, strict=True):
        x = where * (nodes - 1)
        below = np.minimum(np.floor(x), max(nodes - 2, 0))
        corner = corner * nodes + below.astype(np.intp)
        shares.append(x - below)

    def blend(values: Array, axis: int = 0) -> Array:
        if axis == len(shape):
            return values.take(corner)
        low = blend(values, axis + 1)
        if shape[axis] > 1:
            high = blend(values[math.prod(shape[axis + 1 :]) :], axis + 1)
            high -= low
            high *= shares[axis]
            low += high
        return low

    return lambda values: blend(values.ravel())


def refined(values: Array, times: int) -> Array:
    """Values at the nodes, blended onto `times` as many cells along each axis."""
    for _ in range(3):
        nodes = len(values)
        fine = np.linspace(0, nodes - 1, (nodes - 1) * times + 1)
        hats = np.maximum(1 - np.abs(fine - np.arange(nodes)[:, None]), 0)
        # Not a matrix product, whose last bits can depend on the number of BLAS threads.
        values = np.einsum("ijk,in->jkn", values, hats.astype(values.dtype))
    return values


def nearest(shape: Shape, times: int, place: Place) -> NDArray[np.int32]:
    """The flat index of the node nearest to `place`, in a lattice that was `refined`."""
    index = np.zeros(())
    for nodes, where in zip(shape, place, strict=True):
        cells = (nodes - 1) * times
        index = index * (cells + 1) + np.rint(where * cells)
    return index.astype(np.int32)
