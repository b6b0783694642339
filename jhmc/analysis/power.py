"""A test's power at the critical value that gives it the right size in another sample."""

import math
from typing import Any, NamedTuple

import numpy as np

from jhmc.analysis.mcse import Measured, share
from jhmc.model.statistics import Array
from jhmc.theory.intervals import Z95


class PValues(NamedTuple):
    paths: Any  # the number of each path, by which two samples are matched
    p: Array


def size_adjusted_power(alternative: PValues, null: PValues, alpha: float) -> Measured:
    """Its MCSE counts the noise of both samples, and their correlation from path to path.

    With R(α) for the power at the size α, a path pulls on it by 1[it rejects] in the alternative,
    and by −R′(α)·1[it rejects] in the null.
    """
    ordered = np.sort(null.p)

    def rejects(p: Array, size: float) -> Array:
        """A tie with the critical value rejects by the chance that makes the size exact."""
        critical = ordered[min(math.floor(size * ordered.size), ordered.size - 1)]
        below, up_to = (np.searchsorted(ordered, critical, side) for side in ("left", "right"))
        return (p < critical) + (p == critical) * (size * ordered.size - below) / (up_to - below)

    if np.array_equal(alternative.p, null.p):
        return Measured(alpha, 0.0)
    reach = Z95 * math.sqrt(alpha * (1 - alpha) / ordered.size)
    low, high = max(alpha - reach, 0), min(alpha + reach, 1)
    slope = (rejects(alternative.p, high) - rejects(alternative.p, low)).mean() / (high - low)
    rejected = rejects(alternative.p, alpha)
    power = float(rejected.mean())

    pull = np.zeros(1 + max(alternative.paths[-1], null.paths[-1]))
    pull[alternative.paths] = (rejected - power) / rejected.size
    pull[null.paths] -= slope * (rejects(null.p, alpha) - alpha) / ordered.size
    least = share(np.zeros(rejected.size)).mcse  # as for any share near 0 or 1
    return Measured(power, max(math.sqrt(pull @ pull), least), lambda: pull)
