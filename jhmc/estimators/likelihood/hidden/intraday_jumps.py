"""The likelihood of the jumps in intraday returns, given the variance around each.

Over minutes the variance hardly moves, so each return is a mixture of diffusion and one jump.
The diffusion's law is Student's, since its variance is only estimated from the neighbours.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln, ndtr, stdtr

from jhmc.estimators.likelihood.maximum.search import Evaluation, Maximum
from jhmc.estimators.likelihood.maximum.solve import Fitting, comparison, solve
from jhmc.estimators.likelihood.parameters import NUDGE, Parameters, Space, jump_coordinates
from jhmc.estimators.likelihood.records import NoJumps
from jhmc.estimators.likelihood.steps import neighbours_variance, rough_variance
from jhmc.model.statistics import Array

LISTED = 10_000  # the largest returns enter one by one; of the others only that they are smaller
GROUPS = 50  # of those others, by their variance


class Jumps(NamedTuple):
    top: Maximum | None
    no_jumps: NoJumps | None  # its log likelihood is 0: the others are measured from it
    probability: Array
    variance: Array  # of each return's diffusion


class JumpLikelihood:
    """Over the likelihood without jumps. A return lasts h, and its variance has `df` degrees."""

    def __init__(self, returns: Array, variance: Array, h: float, df: float) -> None:
        self.h, squares = h, returns * returns / variance
        cut = (
            max(0.0, np.partition(squares, -LISTED)[-LISTED]) if len(returns) > 2 * LISTED else 0.0
        )
        self.listed = np.flatnonzero(squares >= cut)
        self.returns, self.variance = returns[self.listed], variance[self.listed]
        self.log_calm = -(df + 1) / 2 * np.log1p(squares[self.listed] / df) - betaln(df / 2, 0.5)
        self.log_calm -= np.log(df * self.variance) / 2
        self.rest = (len(returns) - len(self.listed)) / GROUPS
        self.rest_variance = np.quantile(variance[::7], (np.arange(GROUPS) + 0.5) / GROUPS)
        self.edge, self.calm_inside = np.sqrt(cut * self.rest_variance), 2 * stdtr(df, cut**0.5) - 1

    def odds(self, p: Parameters) -> Array:
        """The logarithm of those of a jump, for each listed return."""
        variance = self.variance + p.jump_sd**2
        log_jump = (
            -((self.returns - p.jump_mean) ** 2 / variance + np.log(2 * np.pi * variance)) / 2
        )
        return np.asarray(np.log(np.expm1(p.intensity * self.h)) + log_jump - self.log_calm)

    def __call__(self, space: Space, x: Array, gradient: bool, layout: Any) -> Evaluation:
        p = space.nudged(x) if gradient else space.at(x[:, None, None])
        rate, odds = p.intensity * self.h, self.odds(p)
        steps = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds))) - rate
        if self.rest:
            sd = np.sqrt(self.rest_variance + p.jump_sd**2)
            inside = ndtr((self.edge - p.jump_mean) / sd) - ndtr((-self.edge - p.jump_mean) / sd)
            rest = np.log1p(np.expm1(rate) * inside / self.calm_inside) - rate
            steps += self.rest * rest.sum(axis=1, keepdims=True) / len(self.listed)
        return Evaluation(
            steps[0], (steps[1:] - steps[0]).sum(axis=1) / NUDGE if gradient else None
        )


def find_jumps(returns: Array, pattern: Array, h: float, daily: int, fitting: Fitting) -> Jumps:
    """`pattern` is each return's usual share of variance, and `daily` their number in a day."""
    # About a day on each side balances sampling noise against the variance's own moves.
    reach = max(25, daily)
    level = returns / np.sqrt(pattern)
    rough = rough_variance(level, reach)
    large = level * level > 20 * rough
    variance = neighbours_variance(level, 1.0 - large, reach)
    # Near 0 the variance moves too fast for its neighbours to tell it.
    variance = pattern * np.maximum(variance, 0.1 * variance.mean())
    likelihood = JumpLikelihood(returns, variance, h, df=1.5 * reach)
    years = len(returns) * h
    count, mean, size = jump_coordinates(
        variance.mean() / h, 10 * h, h * daily, years, returns[large]
    )
    top = solve(
        fitting.objective(likelihood, Space([count, mean, size._replace(low=-8, spread=1.5)]))
    )
    probability = 1.0 * large
    if top is None:
        return Jumps(None, None, probability, variance)
    probability[likelihood.listed] = 1 / (
        1 + np.exp(-likelihood.odds(top.objective.space.at(top.x)))
    )
    return Jumps(top, comparison(max(top.log_likelihood, 0), 0.0), probability, variance)
