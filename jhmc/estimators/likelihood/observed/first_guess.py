"""Where the search starts when the variance is observed, and which returns count."""

import math

import numpy as np

from jhmc.estimators.likelihood.maximum.search import Maximum
from jhmc.estimators.likelihood.observed.likelihood import Misfit, Transitions
from jhmc.estimators.likelihood.parameters import (
    Coordinate,
    Space,
    drift_coordinate,
    jump_coordinates,
    jump_day,
)
from jhmc.estimators.likelihood.records import Mask
from jhmc.estimators.likelihood.steps import typical_size
from jhmc.estimators.likelihood.transition import move

# Of ∫Y dt given a step's ends. Above it, as between two values near 0, the return is so far
# from normal that it would pass for a jump, and it is left out.
MOST_RELATIVE_VARIANCE = 0.3


def joint_space(
    data: Transitions, unusable: Mask, alone: Maximum, misfit: Misfit | None
) -> tuple[Mask, Space]:
    """The steps whose returns count, and the coordinates, starting from the variance's own fit."""
    space, h = alone.objective.space, data.mean_h
    m = move(space.at(alone.x[:, None, None]), np.sqrt(data.y), np.sqrt(data.y_next), data.h)
    relative = m.integral_variance[0] / m.integral[0] ** 2
    relative[unusable] = np.inf
    priced = relative <= max(MOST_RELATIVE_VARIANCE, np.sort(relative)[:15].max())
    root, r = np.sqrt(m.integral[0, priced]), data.returns[priced]
    u, shock = (r - np.median(r)) / root, m.shock[0, priced] / root
    calm = np.abs(u) <= 4 * typical_size(u)
    for _ in range(2):
        slope = u[calm] @ shock[calm] / (shock[calm] @ shock[calm])
        rest = u - slope * shock
        calm = np.abs(rest) <= 3.5 * typical_size(rest)
    scale = math.hypot(slope, typical_size(rest))
    rho, variance = np.clip(slope / scale, -0.9999, 0.9999), scale**2 * np.mean(root**2) / h
    # The free scale would let jumps of a day's size hide in long steps, and so exaggerate ρ.
    day = math.sqrt(h * jump_day(h))
    coordinates = [
        *(c._replace(start=x) for c, x in zip(space.coordinates, alone.x, strict=True)),
        Coordinate("rho", "tanh", low=-7, high=7, start=np.arctanh(rho)),
        drift_coordinate(r[calm], h),
        Coordinate("scale", "exp", scale),
        *jump_coordinates(variance, h, day, len(r) * h, (rest * root)[~calm]),
    ]
    if misfit is not None:
        calm_sigma = math.sqrt(np.mean(misfit.standardised[priced] ** 2))
        coordinates.append(Coordinate("calm_sigma", "exp", calm_sigma))
    return priced, Space(coordinates)
