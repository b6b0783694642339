"""What the filter's probabilities say of the variance, and of the next return."""

import numpy as np
from scipy.special import ndtr, ndtri

from jhmc.model.statistics import Array

KNOT_SPACING = 0.12  # in asinh of the return; the cubics between them are then good to about 1e-3
TINY = 1e-300


def band(x: Array, probabilities: Array) -> tuple[Array, Array]:
    """The central 95% of Y, for each row of probabilities on the evenly spaced nodes x."""
    below, steps, spacing = (
        np.cumsum(probabilities, axis=1),
        np.arange(len(probabilities)),
        x[1] - x[0],
    )
    ends = []
    for share in (0.025, 0.975):
        node = (below >= share).argmax(axis=1)
        over = (below[steps, node] - share) / probabilities[steps, node]
        upper = x[node] + spacing / 2
        ends.append((upper - over * np.minimum(spacing, upper)) ** 2)
    return ends[0], ends[1]


def _normal_score(tail: Array, side: Array) -> Array:
    """From the probability beyond a return, on its `side` of 0."""
    return np.asarray(-side * ndtri(np.clip(tail, TINY, 1 - 1e-16)))


def mixture_scores(
    returns: Array, weight: Array, mean: Array, variance: Array
) -> tuple[Array, Array]:
    """Each return's log density and normal score, in a mixture of normals along the first axis."""
    sd, side = np.sqrt(variance), np.where(returns < 0, -1.0, 1.0)
    z = (returns - mean) / sd
    density = (weight * np.exp(-z * z / 2) / sd).sum(axis=0) / np.sqrt(2 * np.pi)
    return np.log(density + TINY), _normal_score((weight * ndtr(-side * z)).sum(axis=0), side)


def filtered_scores(
    returns: Array, unit: float, probabilities: Array, weight: Array, mean: Array, variance: Array
) -> tuple[Array, Array]:
    """The same, where a return's law is a mixture over nodes too, with its own `probabilities`.

    The last three are by component and node. Each node's law is worked out at some knots only,
    and each return lies on the cubic through the four around it. The knots are evenly spaced
    within `unit` of 0, and further apart beyond.
    """
    place = np.arcsinh(np.nan_to_num(returns) / unit) / KNOT_SPACING
    below = np.floor(place)
    used, near = np.unique(below[:, None] + np.arange(-1, 3), return_inverse=True)
    knots, near = unit * np.sinh(used * KNOT_SPACING), near.reshape(-1, 4)
    sd, side = np.sqrt(variance), np.where(knots < 0, -1.0, 1.0)
    z = (knots[:, None, None] - mean) / sd
    density = (np.exp(-z * z / 2) * (weight / sd)).sum(axis=1) / np.sqrt(2 * np.pi)
    tail = (ndtr(-side[:, None, None] * z) * weight).sum(axis=1)

    a, b, c, d = (place - below - k for k in range(-1, 3))
    lagrange = np.column_stack([b * c * d / -6, a * c * d / 2, a * b * d / -2, a * b * c / 6])
    density, tail = (np.take_along_axis(probabilities @ t.T, near, axis=1) for t in (density, tail))
    scores = _normal_score(tail, side[near])
    return np.vecdot(np.log(density + TINY), lagrange), np.vecdot(scores, lagrange)
