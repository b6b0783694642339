"""The parameters of a likelihood, and the unbounded coordinates in which it is maximised."""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from jhmc.estimators.likelihood.records import JUMP_PARAMETERS, TRADING_DAYS
from jhmc.model.statistics import Array

NUDGE = 2e-6  # of a coordinate, for derivatives: balances rounding against curvature
WEAK = 5.0  # the sd of a penalty that only keeps a flat likelihood's maximum finite
WALL = 200.0  # the curvature of the penalty beyond a coordinate's limits


class Parameters(NamedTuple):
    """Each is a number, or a column of them. One that a likelihood lacks keeps its default."""

    theta: Any = None
    kappa: Any = None
    sigma: Any = None
    rho: Any = 0.0
    mu: Any = 0.0
    intensity: Any = None
    jump_mean: Any = None
    jump_sd: Any = None
    scale: Any = 1.0  # s: how far the price moves, over what a variance or its reading implies
    calm_sigma: Any = None  # σ on the steps where an observed variance does not jump
    reading_noise: Any = None  # the relative sd of a realised variance
    reading_slope: Any = None  # of its logarithm on `Periods.excess`
    jump_reading_noise: Any = None  # what a jump adds to those two, and to its logarithm
    jump_reading_slope: Any = None
    jump_reading_shift: Any = None
    night_angle: Any = 0.0  # the day's return has correlation ρ·cos, and the night's ρ·sin
    night_mean: Any = 0.0

    def first(self, rows: int) -> "Parameters":
        return Parameters(*(x[:rows] if isinstance(x, np.ndarray) else x for x in self))


class Coordinate(NamedTuple):
    """A parameter as unit·link(x). x has a normal penalty about 0, and stays within limits."""

    name: str
    link: Literal["exp", "tanh", "plain"]
    unit: float = 1.0
    spread: float = WEAK
    low: float = -10.0
    high: float = 10.0
    start: float = 0.0

    def value(self, x: Any) -> Any:
        if self.link == "plain":
            return self.unit * x
        return self.unit * (np.exp(x) if self.link == "exp" else np.tanh(x))

    def slope(self, x: float) -> float:
        if self.link == "plain":
            return self.unit
        return self.unit * (math.exp(x) if self.link == "exp" else math.cosh(x) ** -2)


class Crowd(NamedTuple):
    """A penalty on jumps that are smaller than an ordinary day's move.

    Hundreds of them a year act as a floor under the variance. Real prices have such a floor, so
    the likelihood of a hidden variance would get a second maximum, in which jumps are not jumps.
    """

    years: float
    sd: float  # of a day's return

    def cost(self, p: Parameters) -> Any:
        size = (p.jump_mean**2 + p.jump_sd**2) / (0.7 * self.sd) ** 2
        return 0.1 * p.intensity * self.years * np.exp(-(size**2))


class Space:
    """The coordinates of one likelihood, in order."""

    def __init__(self, coordinates: Iterable[Coordinate], crowd: Crowd | None = None) -> None:
        self.coordinates, self.crowd = list(coordinates), crowd
        self.names = [c.name for c in self.coordinates]
        columns = np.array([(c.spread, c.low, c.high, c.start) for c in self.coordinates]).T
        self.spread, self.low, self.high, self.start = columns
        self._nudges = NUDGE * np.eye(len(self.names), len(self.names) + 1, 1)

    def without_jumps(self) -> "Space":
        kept = (c for c in self.coordinates if c.name not in JUMP_PARAMETERS)
        return Space(c for c in kept if not c.name.startswith("jump_"))

    def at(self, x: Array) -> Parameters:
        pairs = zip(self.coordinates, x, strict=True)
        return Parameters(**{c.name: c.value(each) for c, each in pairs})

    def nudged(self, x: Array) -> Parameters:
        """Columns, whose row 0 is x itself and whose row k + 1 has coordinate k nudged."""
        return self.at((x[:, None] + self._nudges)[..., None])

    def penalty(self, x: Array) -> tuple[float, Array]:
        """What is taken from the log likelihood, and its gradient."""
        beyond = x - np.clip(x, self.low, self.high)
        pull = x / self.spread**2
        value, gradient = float(pull @ x + WALL * beyond @ beyond) / 2, pull + WALL * beyond
        if self.crowd is not None:
            cost = self.crowd.cost(self.nudged(x))[:, 0]
            value, gradient = value + cost[0], gradient + (cost[1:] - cost[0]) / NUDGE
        return value, gradient


def variance_coordinates(
    theta: float, kappa: float, sigma: float, h: float, n: int
) -> list[Coordinate]:
    """About first guesses. κ runs from no pull in the whole series to no memory over one step."""
    slowest, fastest = 0.05 / (n * h), 6 / h
    kappa = min(max(kappa, 20 * slowest), fastest / 4)
    low, high = math.log(slowest / kappa), math.log(fastest / kappa)
    return [
        Coordinate("theta", "exp", theta, low=-7, high=7),
        Coordinate("kappa", "exp", kappa, low=low, high=high),
        Coordinate("sigma", "exp", sigma, low=-5, high=5),
    ]


def drift_coordinate(returns: Array, h: float) -> Coordinate:
    """μ, in units of about ten standard errors."""
    unit = 10 * returns.std() / (h * math.sqrt(len(returns)))
    start = returns.mean() / (h * unit)
    reach = 10 + 2 * abs(start)
    return Coordinate("mu", "plain", unit, 10 * reach, -reach, reach, start)


def jump_day(h: float) -> float:
    """The time by which jumps are judged: a day, unless the steps are shorter or far longer."""
    return max(min(h, 1 / TRADING_DAYS), h / 21)


def jump_coordinates(
    variance: float, h: float, day: float, years: float, large: Array
) -> list[Coordinate]:
    """For steps of h, and a year's `variance`. The `large` returns give the start.

    Without jumps their three parameters are not identified, so these penalties are firmer: about
    one jump in 100 days, of 3.5 times a day's sd.
    """
    rate, size = 0.01 / day, 3.5 * np.sqrt(variance * day)
    count = 1.5 * len(large) + 1  # some are too small to stand out
    mean = float(large.sum()) / (count + 1)
    sd = math.sqrt((float(np.sum((large - mean) ** 2)) + size**2) / count)
    most = math.log(3 / (rate * h))
    return [
        Coordinate(
            "intensity", "exp", rate, 2.0, -12, most, min(math.log(count / (rate * years)), most)
        ),
        Coordinate("jump_mean", "plain", size, 2.0, -1e3, 1e3, mean / size),
        Coordinate("jump_sd", "exp", size, 0.7, -4, 8, min(math.log(sd / size), 7)),
    ]
