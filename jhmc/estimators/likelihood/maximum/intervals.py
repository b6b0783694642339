"""From a maximum of the likelihood to 95% intervals, by its profile."""

import math
from dataclasses import dataclass, field

import numpy as np

from jhmc.estimators.contract import Estimate
from jhmc.estimators.likelihood.maximum.profile import Profile
from jhmc.estimators.likelihood.maximum.search import Maximum
from jhmc.estimators.likelihood.parameters import Coordinate
from jhmc.estimators.likelihood.transition import feller_ratio
from jhmc.model.statistics import Array
from jhmc.theory.intervals import Z95

SAYS_NOTHING = "the data fit about as well with any value"


def sandwich_variance(influence: Array) -> float:
    """The variance of a sum of steps' shares. A wrong model may correlate them (Newey–West)."""
    width = max(1, round(len(influence) ** (1 / 3)))
    sums = np.convolve(influence, np.ones(width))
    return max(float(sums @ sums) / width, float(influence @ influence))


@dataclass
class Answers:
    """Each name ends up with an estimate or with a reason, never with both."""

    estimates: dict[str, Estimate] = field(default_factory=dict)
    withheld: dict[str, str] = field(default_factory=dict)

    def withhold(self, reason: str, *names: str) -> None:
        """The first reason given for a name stands."""
        for name in names:
            self.estimates.pop(name, None)
            self.withheld.setdefault(name, reason)

    def give(self, name: str, value: float, se: float, low: float, high: float) -> None:
        if not (math.isfinite(value + se) and se > 0 and low < value < high):
            self.withhold("the data give it no usable standard error", name)
        elif name not in self.withheld:
            self.estimates[name] = Estimate(float(value), float(se), float(low), float(high))

    def give_parameter(self, top: Maximum, name: str, suffix: str = "") -> None:
        space = top.objective.space
        k = space.names.index(name)
        weights = np.eye(len(top.x))[k]
        self._give(top, space.coordinates[k]._replace(name=name + suffix), weights, top.x[k])

    def give_feller_ratio(self, top: Maximum) -> None:
        space = top.objective.space
        powers = {"theta": 1, "kappa": 1, "sigma": -2}
        weights = np.array([powers.get(name, 0) for name in space.names])
        ratio = Coordinate("feller_ratio", "exp", feller_ratio(space.at(top.x)), low=-6, high=6)
        self._give(top, ratio, weights, 0.0)

    def _give(self, top: Maximum, c: Coordinate, weights: Array, x: float) -> None:
        if c.name in self.withheld:
            return
        plain = float(weights @ top.covariance @ weights)
        # Never narrower than the model's own: in a short series the sandwich is the noisier.
        variance = max(plain, sandwich_variance(top.influence @ weights))
        shift, widen = _short_series(top, c.name, weights)
        widen *= math.sqrt(variance / plain)
        profile = Profile(top, weights)
        down = profile.end(-widen * (Z95 + shift), c.low - x)
        up = profile.end(widen * (Z95 - shift), c.high - x)
        if math.isinf(down) and math.isinf(up):
            self.withhold(SAYS_NOTHING, c.name)
        else:
            se = c.slope(x) * math.sqrt(variance)
            self.give(c.name, c.value(x), se, c.value(x + down), c.value(x + up))


def _short_series(top: Maximum, name: str, weights: Array) -> tuple[float, float]:
    """The mean and sd of the signed root at the truth, which are 0 and 1 in a long series.

    κ is biased upwards, by about 4/T or 2·var(κ)/κ. That shifts its own root and the Feller
    ratio's, and makes θ seem better known than it is. The orders are those of the bias; the factors
    were set on simulated series of 5 and 20 years.
    """
    if "kappa" not in top.objective.space.names:
        return 0.0, 1.0
    k = top.objective.space.names.index("kappa")
    with_kappa = top.covariance[k]
    if name.startswith("theta"):
        return 0.0, 1 + min(with_kappa[k], 0.4)
    factor = 1.1 if name.startswith("kappa") else 2.0 if name == "feller_ratio" else 0.0
    shift = factor * (weights @ with_kappa) / math.sqrt(weights @ top.covariance @ weights)
    return float(np.clip(shift, -0.6, 0.6)), 1.0
