"""The diagnostics of an observed variance, which `findings` puts into words."""

import math

import numpy as np

from jhmc.estimators.likelihood.maximum.intervals import sandwich_variance
from jhmc.estimators.likelihood.maximum.search import Maximum
from jhmc.estimators.likelihood.observed.likelihood import Transitions
from jhmc.estimators.likelihood.observed.regression import Regression
from jhmc.model.statistics import Array


def of_variance(data: Transitions, line: Regression, floor: float) -> dict[str, float]:
    z, squares = line.z, line.z**2
    unchanged = (data.y == data.y_next) & (data.y > floor)
    return {
        "kurtosis": float(len(z) * (squares @ squares) / squares.sum() ** 2),
        "variance_autocorrelation": float(z[:-1] @ z[1:] / squares.sum()),
        "variance_autocorrelation_se": math.sqrt(squares[:-1] @ squares[1:]) / squares.sum(),
        "variance_unchanged": unchanged.mean(),
    }


def alignment(q: Array, z: Array) -> dict[str, float]:
    norm = np.sqrt((q @ q) * (z @ z))
    return {
        "correlation_variance_late": float(q[:-1] @ z[1:] / norm),
        "correlation_variance_early": float(q[1:] @ z[:-1] / norm),
    }


def _influence(top: Maximum, name: str) -> tuple[float, Array]:
    """A parameter's estimate, and each step's share in its error."""
    space = top.objective.space
    k = space.names.index(name)
    c = space.coordinates[k]
    return c.value(top.x[k]), c.slope(top.x[k]) * top.influence[:, k]


def scale(top: Maximum) -> dict[str, float]:
    value, shares = _influence(top, "scale")
    return {"scale": value, "scale_se": math.sqrt(sandwich_variance(shares))}


def disagreement(alone: Maximum, joint: Maximum) -> float:
    """Hausman's statistic for κ."""
    (one, one_shares), (other, other_shares) = (_influence(top, "kappa") for top in (alone, joint))
    return float((one - other) / np.linalg.norm(one_shares - other_shares))
