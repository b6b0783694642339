"""The law of the price's jumps. A model asks only for mixtures of normals, and for moments."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtri, gammainc, gammaln, stdtrit

from jhmc.estimators.likelihood.maximiser.search import Optimum
from jhmc.estimators.likelihood.maximiser.space import Coordinate, Parameters
from jhmc.estimators.likelihood.parts.part import LOG_2PI, Part
from jhmc.estimators.likelihood.records import TRADING_DAYS
from jhmc.model.statistics import Array

# Without jumps these are not identified, so their priors are firmer than the others'.
INTENSITY = Coordinate("intensity", "exp", spread=2.0, low=-12, may_be_zero=True)
MEAN = Coordinate("jump_mean", "plain", spread=2.0, low=-1e4, high=1e4, needs="intensity")
SD = Coordinate("jump_sd", "exp", spread=0.7, low=-8, high=8, may_be_zero=True, needs="intensity")
NO_JUMPS = {"intensity": 0.0}


class Mixture(NamedTuple):
    """Of normals, along the last axis but one."""

    log_weight: Array
    mean: Array
    variance: Array

    def log_densities(self, move: Array, variance: Array) -> Array:
        """Of each term with a centred diffusion of this variance added, times its weight."""
        variance = variance + self.variance
        squares = (move - self.mean) ** 2 / variance
        return np.asarray(self.log_weight - (squares + np.log(variance) + LOG_2PI) / 2)


class JumpGuess(NamedTuple):
    h: float  # the length of a step
    years: float
    day: float  # the time whose ordinary move a jump should exceed
    variance: float  # a year's, of the price's diffusion
    large: Array  # the returns that stand out
    most: float = 3.0  # jumps in a step


def jump_day(h: float) -> float:
    """The time by which jumps are judged: a day, unless the steps are shorter or far longer."""
    return max(min(h, 1 / TRADING_DAYS), h / 21)


def term_count(h: float) -> int:
    """Of a step's mixture: enough for some 20 jumps a year."""
    return 2 if h < 1 / 200 else 3 if h < 1 / 50 else 5


class NormalJumps(Part):
    """λ jumps a year, each normal in the log price. With λ held at 0 there are none."""

    declared = (INTENSITY, MEAN, SD)

    def __init__(self, guess: JumpGuess, sd_spread: float = SD.spread) -> None:
        """The priors centre on one jump in 100 days, of 3.5 days' sds.

        They give way to returns far larger than that, whose size the data tell by themselves.
        """
        h, self.years, day, variance, large, most = guess
        self.day_sd, rate = np.sqrt(variance * day), 0.01 / day
        size = 3.5 * self.day_sd
        crashes = large[np.abs(large) > 2 * size]
        mean_spread = MEAN.spread * max(1, 2 * np.abs(crashes).max(initial=0) / size)
        sd_unit = max(size, crashes.std(ddof=1)) if len(crashes) > 1 else size
        if len(crashes):  # they may be the only jumps, or stand for jumps either way
            alone = (len(crashes) / self.years, crashes.mean(), sd_unit)
            either_way = (2 * alone[0], 0.0, np.sqrt(np.mean(crashes**2)))
            names = [c.name for c in self.declared]
            self.other_guesses = [
                dict(zip(names, each, strict=True)) for each in (alone, either_way)
            ]
        count = 1.5 * len(large) + 1  # some are too small to stand out
        mean = float(large.sum()) / (count + 1)
        sd = math.sqrt((float(np.sum((large - mean) ** 2)) + size**2) / count)
        most = math.log(most / (rate * h))
        start = min(math.log(count / (rate * self.years)), most)
        self.coordinates = [
            INTENSITY._replace(unit=rate, high=most, start=start),
            MEAN._replace(unit=size, spread=mean_spread, start=mean / size),
            SD._replace(unit=sd_unit, spread=sd_spread, start=min(np.log(sd / sd_unit), 7)),
        ]

    @staticmethod
    def one(p: Parameters) -> Mixture:
        """The law of one jump. The parameters are columns."""
        return Mixture(0 * p.jump_mean[:, None], p.jump_mean[:, None], p.jump_sd[:, None] ** 2)

    @staticmethod
    def step(p: Parameters, h: Any, terms: int) -> tuple[Mixture, Array]:
        """The sum of a step's jumps, and how many each of its terms holds. The first has none.

        The last stands for all higher counts, with their mean and variance.
        """
        if not p.intensity[0, 0]:
            zeros = np.zeros((len(p.intensity), 1, 1))
            return Mixture(zeros, zeros, zeros), zeros
        rate, mean, sd = (x[:, None] for x in (p.intensity * h, p.jump_mean, p.jump_sd))
        last = terms - 1
        n = np.arange(terms)[:, None] + 0 * rate
        log_weight = n * np.log(rate) - rate - gammaln(n + 1)
        tail, one_fewer, two_fewer = (
            gammainc(k, rate) if k > 0 else 1.0 for k in (last, last - 1, last - 2)
        )
        log_weight[:, last:] = np.log(tail)
        n[:, last:] = average = rate * one_fewer / tail
        variance = n * sd**2
        variance[:, last:] += (rate**2 * two_fewer / tail + average - average**2) * mean**2
        return Mixture(log_weight, n * mean, variance), n

    @staticmethod
    def growth(p: Parameters) -> Any:
        """λ·E[exp(J) − 1]: what the jumps add to the mean return."""
        if "jump_mean" not in p:
            return 0.0
        return p.intensity * np.expm1(p.jump_mean + p.jump_sd**2 / 2)

    @staticmethod
    def cumulant(p: Parameters, order: int) -> Any:
        """λ·E[J^order], for the orders 2 and 4."""
        if "jump_mean" not in p:
            return 0.0
        mean2, sd2 = p.jump_mean**2, p.jump_sd**2
        return p.intensity * (
            mean2 + sd2 if order == 2 else mean2**2 + 6 * mean2 * sd2 + 3 * sd2**2
        )

    def roots(self, name: str, optimum: Optimum, weights: Array) -> tuple[float, float]:
        """Those of a normal sample of k jumps, by Student's law and by χ²."""
        if name == "intensity":
            return super().roots(name, optimum, weights)
        k = max(optimum.parameters.intensity * self.years, 2.0)
        if name == "jump_mean":
            root = math.sqrt(k * math.log1p(stdtrit(k - 1, 0.975) ** 2 / (k - 1)))
            return -root, root
        squares = chdtri(k - 1, [0.025, 0.975])
        below, above = np.sqrt(squares - k - k * np.log(squares / k))
        return -float(max(below, 1.96)), float(above)


class SmallJumpPenalty(Part):
    """A penalty on jumps that are smaller than an ordinary day's move.

    Hundreds of them a year act as a floor under the variance. Real prices have such a floor, so
    the likelihood of a hidden variance would get a second maximum, in which jumps are not jumps.
    """

    def __init__(self, jumps: NormalJumps) -> None:
        self.jumps = jumps

    def cost(self, p: Parameters) -> Any:
        if not np.all(p.intensity):
            return 0.0
        size = self.jumps.cumulant(p, 2) / (p.intensity * (0.7 * self.jumps.day_sd) ** 2)
        return 0.1 * p.intensity * self.jumps.years * np.exp(-(size**2))


def jump_sizes(one: Mixture, move: Array, variance: Array) -> Array:
    """The mean of `one` jump, given its sum `move` with a centred diffusion of this variance."""
    log_densities = one.log_densities(move, variance)[0]
    chances = np.exp(log_densities - log_densities.max(axis=0))
    sizes = move - (move - one.mean[0]) * variance / (variance + one.variance[0])
    return np.asarray((chances * sizes).sum(axis=0) / chances.sum(axis=0))
