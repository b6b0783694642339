"""The likelihood of returns, and of any readings of the variance, with the variance hidden.

Given the nodes at a step's ends and its number of jumps, all that is seen of it is normal. So the
log of each term of its kernel is linear in a few `features` of the data (1, r, r², ...), and one
matrix product gives every kernel. The backward pass gives the features' expected sums, and with
them the gradient.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from jhmc.estimators.likelihood.hidden import grid, recursion
from jhmc.estimators.likelihood.hidden.filtering import Filtering, Segment, make_segment
from jhmc.estimators.likelihood.maximum.search import Evaluation
from jhmc.estimators.likelihood.parameters import NUDGE, Parameters, Space
from jhmc.estimators.likelihood.steps import local_mean, typical_size
from jhmc.estimators.likelihood.transition import LOG_2PI, Move, jump_terms, return_law, term_count
from jhmc.model.statistics import Array

SEGMENT = 32  # steps with a kernel each, built at once: few enough to stay in the cache
MOVING = 5  # rows of the nudged parameters that move the chain: x, θ, κ, σ and ρ


class Resolution(NamedTuple):
    mesh: float  # `grid.Mesh.width`
    bins: float  # of 5000 returns, those that differ by under this share have one kernel


# The search and the intervals use the first. The second, at thrice the cost, corrects the maximum.
ROUGH, FINE = Resolution(2.0, 0.12), Resolution(1.55, 0.04)


@dataclass(frozen=True)
class Periods:
    """What is seen of consecutive steps of length h. NaN is not seen."""

    h: float
    returns: Array
    realised: Array | None = None  # a noisy reading of the step's ∫Y dt/scale² + `noise`
    power: float = 0.0  # the Box–Cox power that makes it near normal
    noise: float = 0.0
    return_noise: float = 0.0  # a variance
    excess: Array | None = None  # log(1 + r²/its usual size), if the readings hold the jumps
    nights: Array | None = None  # the standardised return of the night that opens the step
    seen: float = 1.0  # the mean root of the share of a step that its return covers


class Smoothed(NamedTuple):
    chain: grid.Chain
    filtered: Array  # the nodes' probabilities before each step, and after the last
    variance: Array  # its mean at the same times, given all the data
    jump_probability: Array
    log_likelihood: float


class HiddenLikelihood:
    def __init__(self, periods: Periods, compiled: bool, resolution: Resolution) -> None:
        self.periods, self.passes = periods, recursion.passes(compiled)
        self.n, self.terms = len(periods.returns), term_count(periods.h)
        self.mesh = grid.Mesh(resolution.mesh, 0.0 if periods.realised is None else 6.0)
        self.log_jacobian = np.zeros(self.n)
        sizes = np.abs(periods.returns)
        known = ~np.isnan(sizes)
        local = 1.25 * local_mean(sizes[known], 8) / np.sqrt(periods.h)
        self.seen = float(local.min()), float(local.max())
        if periods.realised is None and periods.nights is None:
            self.segments = [self._binned(resolution.bins * min(1, (5000 / self.n) ** 0.25))]
            return
        columns = [np.ones((self.n, 1)), _features(periods.returns, periods.nights)]
        if periods.nights is not None:
            columns.append(_features(periods.nights))
        if periods.realised is not None:
            self.unit = float(np.nanmedian(periods.realised))
            other = periods.nights if periods.excess is None else periods.excess
            columns.append(_features(self._transform(periods.realised), other))
            slope = (periods.realised / self.unit) ** (periods.power - 1) / self.unit
            self.log_jacobian = np.nan_to_num(np.log(slope))
        features = np.hstack(columns)
        parts = ((t, features[t : t + SEGMENT]) for t in range(0, self.n, SEGMENT))
        self.segments = [make_segment(t, part, np.arange(len(part))) for t, part in parts]

    def _binned(self, width: float) -> Segment:
        r = self.periods.returns
        place = np.round(np.arcsinh(r / (0.3 * typical_size(r[~np.isnan(r)]))) / width)
        _, kinds, counts = np.unique(place, return_inverse=True, return_counts=True)
        means = np.bincount(kinds, r) / counts
        features = np.hstack([np.ones((len(means), 1)), _features(means)])
        return make_segment(0, features, kinds)

    def _transform(self, realised: Array) -> Array:
        log, power = np.log(realised / self.unit), self.periods.power
        return np.expm1(power * log) / power if power else log

    def lay_out(self, p: Parameters) -> grid.Layout:
        return grid.lay_out(p, self.periods.h, self.mesh, self.seen)

    def __call__(self, space: Space, x: Array, gradient: bool, layout: Any) -> Evaluation:
        layout = layout or self.lay_out(space.at(x))
        p = space.nudged(x) if gradient else space.at(x[:, None, None])
        chain, coefficients = self._coefficients(p, layout)
        run = Filtering(self.passes, self.segments, coefficients[0], chain.log_start[0], layout)
        steps = np.log(run.density) + self.log_jacobian
        if not gradient:
            return Evaluation(steps, None, layout)
        sums = np.zeros_like(coefficients[0])
        for segment, terms, kernels, alpha, beta in run.backward():
            derivative = np.empty_like(kernels)
            self.passes.derivative(alpha, beta, segment.order, segment.edges, derivative)
            terms *= derivative.reshape(len(terms), 1, -1)
            sums += segment.features.T @ terms.reshape(len(terms), -1)
        change = (coefficients[1:] - coefficients[0]).reshape(len(x), -1) @ sums.ravel()
        change[: MOVING - 1] += (chain.log_start[1:] - chain.log_start[0]) @ run.smoothed_start
        return Evaluation(steps, change / NUDGE, layout)

    def smooth(self, space: Space, x: Array) -> Smoothed:
        layout = self.lay_out(space.at(x))
        chain, coefficients = self._coefficients(space.at(x[:, None, None]), layout)
        run = Filtering(self.passes, self.segments, coefficients[0], chain.log_start[0], layout)
        nodes, y = slice(layout.reach, -layout.reach), chain.x[0] ** 2
        jumps, variance = np.zeros(self.n), np.empty(self.n + 1)
        for segment, terms, kernels, alpha, beta in run.backward():
            own = segment.steps
            variance[1:][own] = (alpha[1:, nodes] * beta[:, nodes]) @ y * run.density[own]
            if terms.shape[1] > 1:
                part = terms[:, 1:].sum(axis=1).reshape(kernels.shape)
                jumps[own] = np.minimum(
                    recursion.shares(alpha, beta, segment.order, segment.edges, part), 1
                )
        variance[0] = run.smoothed_start @ y
        log_likelihood = float(np.sum(np.log(run.density) + self.log_jacobian))
        filtered = run.alpha[:, nodes]
        filtered[0] /= filtered[0].sum()
        return Smoothed(chain, filtered, variance, jumps, log_likelihood)

    def _coefficients(self, p: Parameters, layout: grid.Layout) -> tuple[grid.Chain, Array]:
        """Of the features, by row of `p`, feature, and term and entry together."""
        data, rows = self.periods, len(p.theta)
        chain = grid.chain(p.first(MOVING), data.h, self.mesh, layout)
        same = np.where(np.arange(rows) < MOVING, np.arange(rows), 0)
        m = Move(*(each[same] for each in chain.move))
        jumps = jump_terms(p, data.h, self.terms)

        day, night = p.rho * np.cos(p.night_angle) * data.seen, p.rho * np.sin(p.night_angle)
        slope = day / (1 - night**2)
        mean, variance = return_law(p, m, data.h * data.seen, slope, 1 - day * slope)
        variance = variance[:, None] + (jumps.variance + data.return_noise)
        columns: list[Array] = [chain.log_transition[same, None] + jumps.log_weight]
        if data.nights is None:
            columns += _normal(mean[:, None] + jumps.mean, variance)
        else:
            root = np.sqrt(m.integral)
            on_night = -slope * night * root
            mean = (mean - on_night * p.night_mean)[:, None] + jumps.mean
            columns += _normal(mean, variance, on_night[:, None])
            night_mean = p.night_mean + night * m.shock / root
            columns += _normal(night_mean[:, None], (1 - night**2)[:, None])
        if data.realised is not None:
            columns += self._reading(p, m, night, variance.shape[1])
        result = np.empty((rows, len(columns), *variance.shape[1:]))
        for k, column in enumerate(columns):
            result[:, k] = column
        return chain, result.reshape(rows, len(columns), -1)

    def _reading(self, p: Parameters, m: Move, night: Array, terms: int) -> list[Array]:
        data = self.periods
        level = m.integral / p.scale**2 + data.noise
        relative = p.reading_noise**2 + m.integral_variance / (p.scale**2 * level) ** 2
        stretch = (level / self.unit) ** data.power
        mean = (self._transform(level) + stretch * (data.power - 1) * relative / 2)[:, None]
        variance = (stretch**2 * relative)[:, None]
        if data.excess is not None:
            slope = p.reading_slope[:, None]
            if terms > 1:
                jumped = (np.arange(terms) > 0)[:, None] * stretch[:, None]
                mean = mean + jumped * p.jump_reading_shift[:, None]
                variance = variance + (jumped * p.jump_reading_noise[:, None]) ** 2
                slope = slope + jumped * p.jump_reading_slope[:, None]
            return _normal(mean, variance, slope)
        if data.nights is not None:
            # The session follows the night, so it shows all of the night's move and not half.
            slope = stretch * night * p.sigma * data.h * np.sqrt(m.integral) / (2 * level)
            return _normal(mean - (slope * p.night_mean)[:, None], variance, slope[:, None])
        return _normal(mean, variance)


def _features(y: Array, w: Array | None = None) -> Array:
    """Those of a normal y whose mean is linear in w. All are 0 where y is not seen."""
    columns = [1 + 0 * y, y, y * y]
    if w is not None:
        w = np.nan_to_num(w) + 0 * y
        columns += [w, w * y, w * w]
    return np.nan_to_num(np.column_stack(columns))


def _normal(mean: Array, variance: Array, slope: Array | None = None) -> list[Array]:
    """The coefficients of `_features` in the log density of N(mean + slope·w, variance)."""
    precision = 1 / variance
    pull = mean * precision
    columns: list[Array] = [(np.log(precision) - LOG_2PI - mean * pull) / 2, pull, precision / -2]
    if slope is not None:
        columns += [-slope * pull, slope * precision, slope**2 * precision / -2]
    return columns
