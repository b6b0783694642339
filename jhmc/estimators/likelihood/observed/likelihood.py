"""The likelihood of returns and an observed variance: a product of transition densities."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from jhmc.estimators.likelihood.maximum.search import Evaluation
from jhmc.estimators.likelihood.parameters import NUDGE, Parameters, Space
from jhmc.estimators.likelihood.records import Index, Mask
from jhmc.estimators.likelihood.transition import (
    LOG_2PI,
    JumpTerms,
    Move,
    feller_ratio,
    jump_terms,
    move,
    return_law,
    term_count,
)
from jhmc.model.statistics import Array

MOVING = 4  # rows of the nudged parameters that move the variance: x, θ, κ and σ
LONG_STEP = 1 / 50  # years; from here on, the doubt about ∫Y dt visibly skews a return


@dataclass(frozen=True)
class Transitions:
    """Steps with the variance known at both ends. They need not follow one another."""

    y: Array
    y_next: Array
    returns: Array
    lengths: Array  # the different lengths of a step, in years
    which: Index  # of them each step has
    return_noise: float = 0.0  # a variance

    @property
    def h(self) -> Any:
        return self.lengths[self.which] if len(self.lengths) > 1 else float(self.lengths[0])

    @property
    def mean_h(self) -> float:
        return float(np.mean(self.h))


class Misfit(NamedTuple):
    """What the normal quasi-likelihood, for a variance that does not fit, holds fixed."""

    level: Array  # the variance of y′ given y, over σ²
    standardised: Array  # y′ less its mean, over the root of `level`


class Mixture(NamedTuple):
    """The returns' density. But for the first, each is by term, value of ∫Y dt and step."""

    log_density: Array
    probability: Array
    error: Array
    variance: Array


class ObservedLikelihood:
    """Of the variance's moves, and of the returns on the steps in `priced`, if that is given.

    A variance under `floor` counts only as being under it, since rounding decides the rest.
    """

    def __init__(
        self, data: Transitions, floor: float, priced: Mask | None, misfit: Misfit | None = None
    ) -> None:
        self.data, self.priced, self.misfit, self.h = data, priced, misfit, data.h
        self.x, self.x_next = np.sqrt(data.y), np.sqrt(data.y_next)
        self.censored = np.flatnonzero(data.y_next < floor)
        self.log_y, self.log_floor = np.log(np.maximum(data.y_next, floor)), np.log(floor)
        self.terms = max(3, term_count(data.mean_h))
        self.sides = [-1, 1] if data.mean_h > LONG_STEP else [0]

    def __call__(self, space: Space, x: Array, gradient: bool, layout: Any) -> Evaluation:
        p = space.nudged(x) if gradient else space.at(x[:, None, None])
        m = move(p.first(MOVING), self.x, self.x_next, self.h)
        log_density = self._variance_part(p.first(MOVING), m)
        steps, change = log_density[0], np.zeros(len(p.theta) - 1)
        change[: MOVING - 1] = (log_density[1:] - steps).sum(axis=1)
        if self.priced is not None:
            mean, variance, jumps = self._laws(p, m)
            mix = self._mixture(mean[0], variance[0], jumps)
            steps = steps + mix.log_density * self.priced
            weight, pull = mix.probability * self.priced, mix.error / mix.variance
            by_mean, by_variance = weight * pull, weight * (pull * pull - 1 / mix.variance) / 2
            change += np.tensordot(mean[1:] - mean[0], by_mean.sum(axis=0))
            change += np.tensordot(variance[1:] - variance[0], by_variance.sum(axis=0))
            for values, by in zip(jumps, (weight, by_mean, by_variance), strict=True):
                total = by.sum(axis=(1, 2))[:, None] if values.shape[2] == 1 else by.sum(axis=1)
                change += ((values[1:] - values[0]) * total).sum(axis=(1, 2))
            if self.misfit is not None:
                calm = self.calm_part(p)
                steps = steps + calm[0]
                change += (calm[1:] - calm[0]).sum(axis=1)
        return Evaluation(steps, change / NUDGE if gradient else None)

    def mixture(self, p: Parameters) -> tuple[Mixture, JumpTerms]:
        """At a single row of parameters."""
        mean, variance, jumps = self._laws(p, move(p, self.x, self.x_next, self.h))
        return self._mixture(mean[0], variance[0], jumps), jumps

    def calm_part(self, p: Parameters) -> Array:
        """No density, but one more estimating equation: ρ's error must allow for calm_sigma's."""
        assert self.misfit is not None
        squares = self.misfit.standardised**2 / p.calm_sigma**2
        return np.asarray(-(squares / 2 + np.log(p.calm_sigma)) * self.priced)

    def _variance_part(self, p: Parameters, m: Move) -> Array:
        if self.misfit is not None:
            error = self.data.y_next - p.theta - (self.data.y - p.theta) * np.exp(-p.kappa * self.h)
            variance = p.sigma**2 * self.misfit.level
            return np.asarray(-(error * error / variance + np.log(variance) + LOG_2PI) / 2)
        F = feller_ratio(p)
        log_density: Array = m.log_density + (F - 1) * self.log_y
        log_density[:, self.censored] += self.log_floor - np.log(F)
        return log_density

    def _laws(self, p: Parameters, m: Move) -> tuple[Array, Array, JumpTerms]:
        rows = np.arange(len(p.theta))
        same = np.where(rows < MOVING, rows, 0)
        m = Move(m.log_density, *(each[same] for each in m[1:]))
        slope = p.scale * p.rho * (1 if p.calm_sigma is None else p.sigma / p.calm_sigma)
        rest = p.scale**2 * (1 - p.rho**2)
        laws = [return_law(p, _shifted(p, m, side), self.h, slope, rest) for side in self.sides]
        mean, variance = (np.stack(each, axis=1) for each in zip(*laws, strict=True))
        jumps = jump_terms(p, self.data.lengths, self.terms)
        if jumps.mean.shape[2] > 1:
            jumps = JumpTerms(*(each[..., self.data.which] for each in jumps))
        return mean, variance, jumps

    def _mixture(self, mean: Array, variance: Array, jumps: JumpTerms) -> Mixture:
        log_weight, jump_mean, jump_variance = (each[0, :, None] for each in jumps)
        error = self.data.returns - mean - jump_mean
        variance = variance + (jump_variance + self.data.return_noise)
        terms = log_weight - (error * error / variance + np.log(variance)) / 2
        largest = terms.max(axis=(0, 1))
        terms = np.exp(terms - largest)
        total = terms.sum(axis=(0, 1))
        log_density = np.log(total / len(self.sides)) + largest - LOG_2PI / 2
        return Mixture(log_density, terms / total, error, variance)


def _shifted(p: Parameters, m: Move, side: int) -> Move:
    """The move, given that ∫Y dt is one sd below or above its mean.

    The two together keep the return's mean and variance, and add most of its skew, which would
    otherwise pass for jumps.
    """
    if side == 0:
        return m
    shift = side * np.minimum(np.sqrt(m.integral_variance), 0.7 * m.integral)
    shock = m.shock + p.kappa * shift / p.sigma
    return Move(m.log_density, m.integral + shift, m.integral_variance - shift**2, shock)
