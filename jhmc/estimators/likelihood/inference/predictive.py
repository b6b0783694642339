"""What the filter's probabilities say of the variance, and of the next return."""

import numpy as np
from scipy.special import ndtr, ndtri

from jhmc.model.statistics import Array

KNOT_SPACING = 0.12  # in asinh of the return; the cubics between them are then good to about 1e-3
TINY = 1e-300


def band(x: Array, probabilities: Array) -> tuple[Array, Array]:
    """The central 95% of Y, for each row of probabilities on the evenly spaced nodes x."""
    # The grid reaches far above the band, which is cheaper to see than to sum.
    used = np.count_nonzero(probabilities.max(axis=0)[::-1].cumsum() > 0.02)
    below, spacing = probabilities[:, :used].cumsum(axis=1), x[1] - x[0]
    steps = np.arange(len(probabilities))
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


class Predictive:
    """Each return's law: a mixture over nodes, with its own row of `probabilities`.

    Each node's `law` is a mixture of normals, as weights, means and variances by term and node. It
    is worked out at some knots only, and each return lies on the cubic through the four around it.
    The knots are evenly spaced within `unit` of 0, and further apart beyond.
    """

    def __init__(self, returns: Array, unit: float, probabilities: Array, law: list[Array]) -> None:
        place = np.arcsinh(np.nan_to_num(returns) / unit) / KNOT_SPACING
        below = np.floor(place)
        a, b, c, d = (place - below - k for k in range(-1, 3))
        self._cubic = np.column_stack(
            [b * c * d / -6, a * c * d / 2, a * b * d / -2, a * b * c / 6]
        )
        self._near = (below - below.min()).astype(np.intp)[:, None] + np.arange(4)
        knots = unit * np.sinh(np.arange(below.min() - 1, below.max() + 3) * KNOT_SPACING)
        self._probabilities, (self._weight, mean, variance) = probabilities, law
        self._sd, self._side = np.sqrt(variance), np.where(knots < 0, -1.0, 1.0)
        # Beyond 25 the products would be subnormal, which is slow.
        self._z = np.clip((knots[:, None, None] - mean) / self._sd, -25, 25)

    def log_densities(self) -> Array:
        terms = np.exp(-self._z * self._z / 2) * (self._weight / (self._sd * np.sqrt(2 * np.pi)))
        return np.asarray(np.vecdot(np.log(self._at_knots(terms) + TINY), self._cubic))

    def normal_scores(self) -> Array:
        tails = self._at_knots(ndtr(-self._side[:, None, None] * self._z) * self._weight)
        return np.asarray(np.vecdot(_normal_score(tails, self._side[self._near]), self._cubic))

    def _at_knots(self, terms: Array) -> Array:
        return np.take_along_axis(self._probabilities @ terms.sum(axis=1).T, self._near, axis=1)
