"""The likelihood of the jumps in intraday returns, given the variance around each.

Over minutes the variance hardly moves, so each return is a mixture of diffusion and one jump.
The diffusion's law is Student's, since its variance is only estimated from the neighbours.
"""

from typing import Any

import numpy as np
from scipy.special import betaln, expit, ndtr, stdtr

from jhmc.estimators.likelihood.calendar.intraday import Bars
from jhmc.estimators.likelihood.calendar.steps import neighbours_variance, rough_variance
from jhmc.estimators.likelihood.maximiser.search import Evaluation
from jhmc.estimators.likelihood.maximiser.space import Parameters, derivatives
from jhmc.estimators.likelihood.models.model import LikelihoodModel
from jhmc.estimators.likelihood.parts.jumps import JumpGuess, NormalJumps
from jhmc.model.statistics import Array

LISTED = 10_000  # the largest returns enter one by one; of the others only that they are smaller
GROUPS = 50  # of those others, by their variance


class BarModel(LikelihoodModel):
    """Its log likelihood is measured from that without jumps."""

    def __init__(self, bars: Bars, law: type[NormalJumps] = NormalJumps) -> None:
        returns, self.h = bars.returns, bars.h
        # About a day on each side balances sampling noise against the variance's own moves.
        reach = max(25, round(bars.daily))
        df, level = 1.5 * reach, returns / np.sqrt(bars.pattern)
        self.large = level * level > 20 * rough_variance(level, reach)
        variance = neighbours_variance(level, 1.0 - self.large, reach)
        # Near 0 the variance moves too fast for its neighbours to tell it.
        self.variance = variance = bars.pattern * np.maximum(variance, 0.1 * variance.mean())
        years, day = len(returns) * self.h, bars.daily * self.h
        large = returns[self.large]
        guess = JumpGuess(10 * self.h, years, day, variance.mean() / self.h, large)
        # A bar shows far smaller jumps than a day does, so the prior on their sd is wider.
        self.parts = [jumps := law(guess, sd_spread=1.5)]
        self.jumps, squares, cut = jumps, returns * returns / variance, 0.0

        if len(returns) > 2 * LISTED:
            cut = max(0.0, np.partition(squares, -LISTED)[-LISTED])
        self._listed = listed = np.flatnonzero(squares >= cut)
        self._returns, self._variance = returns[listed], variance[listed]
        self._log_calm = -(df + 1) / 2 * np.log1p(squares[listed] / df) - betaln(df / 2, 0.5)
        self._log_calm -= np.log(df * self._variance) / 2
        self._group_size = (len(returns) - len(listed)) / GROUPS
        self._group_variance = np.quantile(variance[::7], (np.arange(GROUPS) + 0.5) / GROUPS)
        self._edge = np.sqrt(cut * self._group_variance)
        self._calm_inside = 2 * stdtr(df, cut**0.5) - 1

    def evaluate(self, p: Parameters, grid: Any) -> Evaluation:
        if not p.intensity[0, 0]:
            return Evaluation(np.zeros(len(self._listed)), np.empty(0), lambda: np.empty(0))
        rate, odds = p.intensity * self.h, self._log_odds(p)
        steps = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds))) - rate
        if self._group_size:
            one = self.jumps.one(p)
            sd = np.sqrt(self._group_variance + one.variance)
            inside = ndtr((self._edge - one.mean) / sd) - ndtr((-self._edge - one.mean) / sd)
            inside = (np.exp(one.log_weight) * inside).sum(axis=1)
            rest = np.log1p(np.expm1(rate) * inside / self._calm_inside) - rate
            steps += self._group_size * rest.sum(axis=1, keepdims=True) / len(self._listed)
        return Evaluation(steps[0], derivatives(steps).sum(axis=1), lambda: steps[1:])

    def jump_probability(self, p: Parameters | None) -> Array:
        """Of each bar. Without parameters, those that stand out are taken for jumps."""
        probability = 1.0 * self.large
        if p is None:
            return probability
        if not p.intensity:
            return 0 * probability
        probability[self._listed] = expit(self._log_odds(p.columns())[0])
        return probability

    def _log_odds(self, p: Parameters) -> Array:
        """Of a jump, for each listed return."""
        terms = self.jumps.one(p).log_densities(self._returns, self._variance)
        log_jump = np.logaddexp.reduce(terms, axis=1)
        return np.asarray(np.log(np.expm1(p.intensity * self.h)) + log_jump - self._log_calm)
