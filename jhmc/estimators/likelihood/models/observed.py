"""The likelihoods with the variance observed: products of transition densities."""

import math
from typing import Any, NamedTuple

import numpy as np

from jhmc.estimators.likelihood.calendar.steps import typical_size
from jhmc.estimators.likelihood.calendar.transitions import Transitions
from jhmc.estimators.likelihood.maximiser.search import Evaluation
from jhmc.estimators.likelihood.maximiser.space import NUDGE, Coordinate, Parameters, derivatives
from jhmc.estimators.likelihood.models.model import LikelihoodModel
from jhmc.estimators.likelihood.parts.channels import MU, RHO, drift_coordinate, return_law
from jhmc.estimators.likelihood.parts.jumps import (
    JumpGuess,
    Mixture,
    NormalJumps,
    jump_day,
    term_count,
)
from jhmc.estimators.likelihood.parts.part import LOG_2PI, Part
from jhmc.estimators.likelihood.parts.variance import Move, SquareRoot, feller_ratio
from jhmc.estimators.likelihood.records import Mask
from jhmc.model.statistics import Array

LONG_STEP = 1 / 50  # years; from here on, the doubt about ∫Y dt visibly skews a return
# Of ∫Y dt given a step's ends. Above it, as between two values near 0, the return is so far
# from normal that it would pass for a jump, and it is left out.
MOST_RELATIVE_VARIANCE = 0.3
SCALE = Coordinate("scale", "exp")  # s: how far the price moves, over what the variance implies
CALM_SIGMA = Coordinate("calm_sigma", "exp")  # σ on the steps where the variance does not jump


class Misfit(NamedTuple):
    """What the normal quasi-likelihood, for a variance that does not fit, holds fixed."""

    level: Array  # the variance of y′ given y, over σ²
    standardised: Array  # y′ less its mean, over the root of `level`


class ReturnTerms(NamedTuple):
    """The returns' density. But for the first, each is by term, value of ∫Y dt and step."""

    log_density: Array
    probability: Array
    error: Array
    variance: Array


class VarianceModel(LikelihoodModel):
    """Of the variance alone: by its exact law or, with a `misfit`, by its first two moments.

    A variance under `floor` counts only as being under it, since rounding decides the rest.
    """

    def __init__(
        self, data: Transitions, variance: SquareRoot, floor: float, misfit: Misfit | None = None
    ) -> None:
        self.data, self.variance, self.misfit, self.parts = data, variance, misfit, [variance]
        self._h, self._x, self._x_next = data.h, np.sqrt(data.y), np.sqrt(data.y_next)
        self._censored = np.flatnonzero(data.y_next < floor)
        self._log_y, self._log_floor = np.log(np.maximum(data.y_next, floor)), np.log(floor)

    def evaluate(self, p: Parameters, grid: Any) -> Evaluation:
        return self.with_moves(p)[0]

    def with_moves(self, p: Parameters) -> tuple[Evaluation, Move]:
        p, rows = p.distinct(*self.variance.names)
        move, data = self.variance.move(p, self._x, self._x_next, self._h), self.data
        if self.misfit is None:
            F = feller_ratio(p)
            log_density = move.log_density + (F - 1) * self._log_y
            log_density[:, self._censored] += self._log_floor - np.log(F)
        else:
            error = data.y_next - p.theta - (data.y - p.theta) * np.exp(-p.kappa * self._h)
            variance = p.sigma**2 * self.misfit.level
            log_density = -(error * error / variance + np.log(variance) + LOG_2PI) / 2
        gradient = (log_density - log_density[0]).sum(axis=1)[rows[1:]] / NUDGE
        return Evaluation(log_density[0], gradient, lambda: log_density[rows[1:]]), move.rows(rows)


class ScaledReturns(Part):
    """The returns beside an observed variance, which need not be in the price's own units."""

    declared = (RHO, MU, SCALE, CALM_SIGMA)

    def __init__(self, rho: float, drift: Coordinate, scale: float, calm_sigma: float | None):
        correlation = RHO._replace(spread=5.0, low=-7, high=7, start=math.atanh(rho))
        self.coordinates = [correlation, drift, SCALE._replace(unit=scale)]
        if calm_sigma is not None:
            self.coordinates.append(CALM_SIGMA._replace(unit=calm_sigma))


class JointModel(LikelihoodModel):
    """Of the variance's moves and the returns, starting from the variance's own fit, `alone`."""

    def __init__(
        self,
        of_variance: VarianceModel,
        alone: Parameters,
        unusable: Mask,
        law: type[NormalJumps] = NormalJumps,
    ) -> None:
        self.of_variance, data = of_variance, of_variance.data
        self.data, self._h, h = data, data.h, data.mean_h
        self.terms = max(3, term_count(h))  # a third costs little here
        self._sides = [-1, 1] if h > LONG_STEP else [0]

        move = of_variance.with_moves(alone.columns())[1]
        relative = np.where(unusable, np.inf, move.integral_variance[0] / move.integral[0] ** 2)
        # The steps whose returns count.
        self.priced = priced = relative <= max(MOST_RELATIVE_VARIANCE, np.sort(relative)[:15].max())
        root, r = np.sqrt(move.integral[0, priced]), data.returns[priced]
        slope, rest, calm = _robust_line((r - np.median(r)) / root, move.shock[0, priced] / root)
        scale = math.hypot(slope, typical_size(rest))
        calm_sigma = None
        if of_variance.misfit is not None:
            calm_sigma = math.sqrt(np.mean(of_variance.misfit.standardised[priced] ** 2))
        rho, drift = np.clip(slope / scale, -0.9999, 0.9999), drift_coordinate(r[calm], h)
        # The free scale would let jumps of a day's size hide in long steps, and so exaggerate ρ.
        day, variance = math.sqrt(h * jump_day(h)), scale**2 * np.mean(root**2) / h
        self.jumps = law(JumpGuess(h, len(r) * h, day, variance, (rest * root)[~calm]))
        returns = ScaledReturns(rho, drift, scale, calm_sigma)
        self.parts = [of_variance.variance, returns, self.jumps]
        self.start = alone

    def evaluate(self, p: Parameters, grid: Any) -> Evaluation:
        of_moves, move = self.of_variance.with_moves(p)
        mean, variance, jumps = self._laws(p, move)
        terms = self._terms(mean, variance, jumps)
        weight, pull = terms.probability * self.priced, terms.error / terms.variance
        by_mean, by_variance = weight * pull, weight * (pull * pull - 1 / terms.variance) / 2
        change = np.tensordot(mean[1:] - mean[0], by_mean.sum(axis=0))
        change += np.tensordot(variance[1:] - variance[0], by_variance.sum(axis=0))
        for values, by in zip(jumps, (weight, by_mean, by_variance), strict=True):
            total = by.sum(axis=(1, 2))[:, None] if values.shape[2] == 1 else by.sum(axis=1)
            change += ((values[1:] - values[0]) * total).sum(axis=(1, 2))
        calm = self.calm_part(p)

        def nudged_steps() -> Array:
            rows = range(1, len(mean))
            of_returns = np.array([self._terms(mean, variance, jumps, k).log_density for k in rows])
            return np.asarray(of_moves.nudged_steps() + of_returns * self.priced + calm[1:])

        steps = of_moves.steps + terms.log_density * self.priced + calm[0]
        gradient = of_moves.gradient + change / NUDGE + derivatives(calm).sum(axis=1)
        return Evaluation(steps, gradient, nudged_steps)

    def smooth(self, parameters: Parameters) -> tuple[ReturnTerms, Mixture]:
        p = parameters.columns()
        mean, variance, jumps = self._laws(p, self.of_variance.with_moves(p)[1])
        return self._terms(mean, variance, jumps), jumps

    def calm_part(self, p: Parameters) -> Array:
        """No density, but one more estimating equation: ρ's error must allow for calm_sigma's."""
        if (misfit := self.of_variance.misfit) is None:
            return np.zeros_like(p.theta)
        squares = misfit.standardised**2 / p.calm_sigma**2
        return np.asarray(-(squares / 2 + np.log(p.calm_sigma)) * self.priced)

    def _laws(self, p: Parameters, m: Move) -> tuple[Array, Array, Mixture]:
        slope = p.scale * p.rho * p.sigma / p.get("calm_sigma", p.sigma)
        rest = p.scale**2 * (1 - p.rho**2)
        laws = [return_law(p, _shifted(p, m, side), self._h, slope, rest) for side in self._sides]
        mean, variance = (np.stack(each, axis=1) for each in zip(*laws, strict=True))
        jumps, _ = self.jumps.step(p, self.data.lengths, self.terms)
        if jumps.mean.shape[2] > 1:
            jumps = Mixture(*(each[..., self.data.which] for each in jumps))
        return mean, variance, jumps

    def _terms(self, mean: Array, variance: Array, jumps: Mixture, row: int = 0) -> ReturnTerms:
        log_weight, jump_mean, jump_variance = (each[row, :, None] for each in jumps)
        error = self.data.returns - mean[row] - jump_mean
        variance = variance[row] + (jump_variance + self.data.return_noise)
        terms = log_weight - (error * error / variance + np.log(variance)) / 2
        largest = terms.max(axis=(0, 1))
        terms = np.exp(terms - largest)
        total = terms.sum(axis=(0, 1))
        log_density = np.log(total / len(self._sides)) + largest - LOG_2PI / 2
        return ReturnTerms(log_density, terms / total, error, variance)


def _robust_line(y: Array, x: Array) -> tuple[float, Array, Mask]:
    """The slope of y on x, the residuals, and which of those do not stand out."""
    calm = np.abs(y) <= 4 * typical_size(y)
    for _ in range(2):
        slope = float(y[calm] @ x[calm] / (x[calm] @ x[calm]))
        rest = y - slope * x
        calm = np.abs(rest) <= 3.5 * typical_size(rest)
    return slope, rest, calm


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
