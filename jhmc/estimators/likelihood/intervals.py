"""From a maximum of the likelihood to 95% intervals, by its profile."""

import math
from dataclasses import dataclass, field

import numpy as np

from jhmc.estimators.contract import Estimate
from jhmc.estimators.likelihood.parameters import Coordinate
from jhmc.estimators.likelihood.search import Maximum, Point, climb
from jhmc.estimators.likelihood.transition import feller_ratio
from jhmc.model.statistics import Array
from jhmc.theory.intervals import Z95

# A point this near an end, in the signed root and in log likelihood left to the other
# parameters, is taken the rest of the way by Newton's step. The error is then about 0.02 se.
NEAR_ROOT, NEAR_PROFILE = 0.35, 0.25
SAYS_NOTHING = "the data fit about as well with any value"


def sandwich_variance(influence: Array) -> float:
    """The variance of a sum of steps' shares, which a wrong model may correlate (Newey–West)."""
    width = max(1, round(len(influence) ** (1 / 3)))
    sums = np.convolve(influence, np.ones(width))
    return float(sums @ sums) / width


def profile_ends(
    top: Maximum, weights: Array, roots: tuple[float, float], limits: tuple[float, float]
) -> tuple[float, float]:
    """How far weights·x can fall and rise before the likelihood ratio's root reaches `roots`.

    An end that lies beyond `limits`, or that the search does not find, is infinite.
    """
    variance = weights @ top.covariance @ weights
    path = top.covariance @ weights / variance  # the profile's, if the likelihood is quadratic
    across = top.covariance - variance * np.outer(path, path)
    bend, stretch, ends = np.zeros(len(path)), 0.0, []
    for side, target, limit in zip((-1, 1), roots, limits, strict=True):
        room, inverse = side * limit, across
        t = target * math.sqrt(variance) * math.exp(-stretch)
        inside, outside, end = 0.0, math.inf, math.inf
        t = min(t, 1.5 / np.abs(path).max())
        for _ in range(12 if room > 0 else 0):
            t = min(t, room)
            point = _on_profile(top, side * t * path, bend * t**2)
            if point.value == -math.inf:
                outside, t = t, (inside + t) / 2
                continue
            point, inverse = climb(top.objective, point, inverse, NEAR_PROFILE, limit=12)
            rest = inverse @ point.gradient
            gain = min(point.gradient @ rest / 2, NEAR_PROFILE)
            if gain == NEAR_PROFILE:
                rest *= 0
            root = math.sqrt(max(2 * (top.value - point.value - gain), 1e-12))
            bend = (point.x + rest - top.x - side * t * path) / t**2
            # Newton's step for log root against log t, whose slope is 1 if quadratic.
            power = -side * t * (point.gradient @ path) / root**2
            guess = t * (target / root) ** (1 / max(power, 0.3))
            if abs(root - target) < NEAR_ROOT * min(power, 1) or outside < 1.02 * inside:
                end = min(guess, outside)
                stretch = float(np.clip(math.log(end / (target * math.sqrt(variance))), -0.3, 0.3))
                break
            if root > target:
                outside = t
            elif t == room:
                break
            else:
                inside = t
            t = (
                min(guess, 2.5 * t)
                if inside < guess < outside
                else (inside + min(outside, 4 * t)) / 2
            )
        else:
            if outside < math.inf:
                end = outside
        if end == math.inf:
            bend = np.zeros(len(path))
        ends.append(side * end)
    return ends[0], ends[1]


def _on_profile(top: Maximum, straight: Array, bent: Array) -> Point:
    point = top.objective.at(top.x + straight + bent)
    if point.value == -math.inf and bent.any():
        return top.objective.at(top.x + straight)
    return point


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
        plain = weights @ top.covariance @ weights
        # Never narrower than the model's own: in a short series the sandwich is the noisier.
        variance = max(plain, sandwich_variance(top.influence @ weights))
        widen, shift = math.sqrt(variance / plain), _root_mean(top, weights)
        roots = widen * (Z95 + shift), widen * (Z95 - shift)
        down, up = profile_ends(top, weights, roots, (c.low - x, c.high - x))
        if math.isinf(down) and math.isinf(up):
            self.withhold(SAYS_NOTHING, c.name)
        else:
            se = c.slope(x) * math.sqrt(variance)
            self.give(c.name, c.value(x), se, c.value(x + down), c.value(x + up))


def _root_mean(top: Maximum, weights: Array) -> float:
    """The mean of the signed root at the truth, which comes of κ's bias of about 4/T."""
    if "kappa" not in top.objective.space.names:
        return 0.0
    k = top.objective.space.names.index("kappa")
    if not weights[k]:
        return 0.0
    spread = math.sqrt(weights @ top.covariance @ weights)
    return float(np.clip(1.3 * (weights @ top.covariance[k]) / spread, -0.6, 0.6))
