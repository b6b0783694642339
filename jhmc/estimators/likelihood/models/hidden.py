"""The likelihood with the variance hidden: its parts, as a Markov chain for the filter."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from jhmc.estimators.likelihood.calendar.periods import Periods
from jhmc.estimators.likelihood.calendar.steps import typical_size
from jhmc.estimators.likelihood.filter.records import Chain, Evidence, RunFilter
from jhmc.estimators.likelihood.maximiser.search import Evaluation, Kept, Optimum, nested, refine
from jhmc.estimators.likelihood.maximiser.space import NUDGE, Parameters, derivatives
from jhmc.estimators.likelihood.models import grid as grids
from jhmc.estimators.likelihood.models.first_guess import first_guess
from jhmc.estimators.likelihood.models.grid import Extent, NodeGrid, Scales
from jhmc.estimators.likelihood.models.model import LikelihoodModel
from jhmc.estimators.likelihood.parts import channels
from jhmc.estimators.likelihood.parts.jumps import (
    Mixture,
    NormalJumps,
    SmallJumpPenalty,
    term_count,
)
from jhmc.estimators.likelihood.parts.variance import Move, SquareRoot, feller_ratio
from jhmc.estimators.likelihood.parts.variance_jumps import VarianceJumps
from jhmc.model.statistics import Array

# The mesh's factor at a low F. Near 0 a return pins x′ down more closely, and such a variance is
# often there.
MESH_NEAR_ZERO = 0.65
MOST_WIDENINGS = 8  # of the grid, in one evaluation


class Resolution(NamedTuple):
    # Nodes are about so many sds of x′ apart, given x and the step's data. A sum over them then
    # misses its integral by about 2·exp(−2π²/mesh²).
    mesh: float
    bins: float  # returns that differ by under this share have one kernel


# The search and the intervals use the first, and the second corrects the maximum. A short series
# uses the second throughout: it costs little there, and the intervals reach too far to correct.
FEWEST_FOR_ROUGH = 2000
ROUGH, FINE = Resolution(2.0, 0.12), Resolution(1.55, 0.04)
EXACT = FINE._replace(bins=0)  # for the states


class Discrete(NamedTuple):
    """The model on a grid, with a row for each row of the parameters. Moves are flattened."""

    x: Array  # the nodes
    start: Array
    log_weight: Array  # of each term and move, before anything is seen
    move: Move
    jumps: Mixture
    leap: Array | None


class Smoothed(NamedTuple):
    discrete: Discrete
    filtered: Array  # the nodes' probabilities before each step, and after the last
    variance: Array  # its mean at the same times, given all the data
    jump_probability: Array
    log_densities: Array  # of all that is seen of each step, given the steps before
    coarse: float  # the factor by which the grid is coarser than it should be


class HiddenModel(LikelihoodModel):
    def __init__(
        self, periods: Periods, passes: RunFilter, law: type[NormalJumps] = NormalJumps
    ) -> None:
        self.periods, self.passes, guess = periods, passes, first_guess(periods)
        h, steps = periods.h, len(periods.returns)
        self.variance = SquareRoot(guess.theta, guess.kappa, guess.sigma, h, steps)
        self.jumps, self.variance_jumps = law(guess.jumps), VarianceJumps(guess.theta)
        self.small_jumps = SmallJumpPenalty(self.jumps)
        self.terms = term_count(h)

        self.returns = channels.Returns(periods, guess.rho, guess.calm)
        if periods.nights is not None:
            self.returns = channels.ReturnsAndNights(periods, periods.nights, guess.rho, guess.calm)
        self.channels: list[channels.Channel] = [self.returns]
        if periods.realised is not None:
            self.channels.append(self._reading(periods.realised, guess.realised_scale))
        laws = (self.variance, self.jumps, self.variance_jumps, self.small_jumps)
        self.parts = [*laws, *self.channels]

        features = [feature for channel in self.channels for feature in channel.features()]
        self.returns_only = len(features) == 3
        # A feature that is always 1 joins the first, which saves the filter its work.
        self._varies = [bool((feature != 1).any()) for feature in features]
        table = np.column_stack([np.ones(steps), *np.compress(self._varies, features, axis=0)])
        self._evidence = {each: self._binned(table, each.bins) for each in (ROUGH, FINE, EXACT)}
        self._search = ROUGH if steps >= FEWEST_FOR_ROUGH else FINE
        self._log_jacobian = sum(channel.log_jacobian for channel in self.channels)

    def _reading(self, realised: Array, scale: float) -> channels.Realised:
        if self.periods.excess is not None:
            return channels.RealisedFromFile(self.periods, realised, scale)
        if isinstance(self.returns, channels.ReturnsAndNights):
            return channels.RealisedAfterNight(self.periods, realised, self.returns)
        return channels.Realised(self.periods, realised)

    def _binned(self, features: Array, width: float) -> Evidence:
        """Where only returns are seen, near ones share a kernel: that of their mean."""
        r = self.periods.returns
        if not (width and self.returns_only):
            return Evidence(features, np.arange(len(r)))
        place = np.round(np.arcsinh(r / (0.3 * typical_size(r[~np.isnan(r)]))) / width)
        _, kinds, counts = np.unique(place, return_inverse=True, return_counts=True)
        means = [np.bincount(kinds, column) / counts for column in features.T]
        means[-1] = means[-2] ** 2
        return Evidence(np.column_stack(means), kinds)

    def fit(self, fixed: Mapping[str, float], near: Optimum | None = None) -> Optimum | None:
        optimum, fine = super().fit(fixed, near), partial(self.evaluate, resolution=FINE)
        if optimum is None or self._search is FINE:
            return optimum
        if near is not None:
            return nested(optimum.objective._replace(likelihood=fine), optimum, optimum.grid)
        return refine(optimum, fine)

    def log_likelihood(self, p: Mapping[str, float]) -> float:
        return float(self.smooth(p).log_densities.sum())

    def evaluate(
        self, p: Parameters, grid: Any, resolution: Resolution | None = None
    ) -> Evaluation:
        resolution = resolution or self._search
        point = Parameters({name: float(column[0, 0]) for name, column in p.items()})
        scales, rows = self._scales(point, resolution), len(p.theta)
        # Only the backward pass shows where the variance went, and so whether the grid will do.
        survey, retries = rows > 1, MOST_WIDENINGS
        if isinstance(grid, Kept):
            grid, retries = grid.grid, 0
        elif grid is None or grids.left_behind(grid, scales):
            grid, survey = grids.lay_out(scales, self._usual(point, 1e-6)), True
        else:
            grid = grids.moved(grid, scales)
        for retry in range(retries + 1):
            discrete = self._on_grid(p, grid, resolution)
            columns = self._coefficients(p, discrete)
            run = self.passes(self._evidence[resolution], _chain(discrete, columns), survey)
            steps = np.log(run.density) + self._log_jacobian
            if not survey:
                return Evaluation(steps, np.empty(0), lambda: np.empty(0), grid)
            expected = run.backward(discrete.x[0], len(columns))
            grid, pressed = grids.surveyed(grid, discrete.x[0], expected)
            wanted = grids.lay_out(scales, grid.extent)
            pressed &= grid.coarse < grids.MOST_COARSE  # else a wider grid is only a worse one
            if retry == retries or not (pressed or wanted.coarse < grid.coarse / 1.2):
                break
            grid = wanted

        gradient = derivatives(np.log(discrete.start + 1e-300)) @ expected.start
        for column, sums in zip(columns, expected.features, strict=True):
            gradient += _change(column, sums.reshape(len(sums), -1)) / NUDGE
        if discrete.leap is not None:
            gradient += np.tensordot(derivatives(discrete.leap), expected.leap)

        def nudged_steps() -> Array:
            chains = (_chain(discrete, columns, row) for row in range(1, rows))
            runs = (self.passes(self._evidence[resolution], chain, False) for chain in chains)
            return np.asarray(np.log([run.density for run in runs]) + self._log_jacobian)

        return Evaluation(steps, gradient, nudged_steps, grid)

    def smooth(self, parameters: Mapping[str, float]) -> Smoothed:
        """The states, from the data as they are."""
        point = Parameters(parameters)
        p, scales = point.columns(), self._scales(point, EXACT)
        extent = causal = self._causal_extent(point, scales)
        for _ in range(MOST_WIDENINGS + 1):
            grid = grids.lay_out(scales, extent, 4 * grids.MAX_ENTRIES)
            discrete = self._on_grid(p, grid, EXACT)
            chain = _chain(discrete, self._coefficients(p, discrete))
            x = discrete.x[0]
            chain.start[(x < causal.low - scales.spacing) | (x > causal.high)] = 0
            run = self.passes(self._evidence[EXACT], chain, True)
            expected = run.backward(x * x, 1)
            needed, pressed = grids.surveyed(grid, x, expected)
            if not pressed:
                break
            low, high, reach = needed.extent
            extent = Extent(min(low, extent.low), max(high, extent.high), max(reach, extent.reach))
        run.filtered[0] /= run.filtered[0].sum()
        return Smoothed(
            discrete,
            run.filtered,
            expected.values,
            np.clip(1 - expected.first_term, 0, 1) if point.intensity else 0 * run.density,
            np.log(run.density) + self._log_jacobian,
            grid.coarse,
        )

    def _causal_extent(self, p: Parameters, scales: Scales) -> Extent:
        """One that no later step has a say in, so that no filtered state depends on a later step.

        It is so wide that the data seldom press on it, and the start's tail ends where it does.
        """
        opening = self.periods.returns[~np.isnan(self.periods.returns)][:10]
        volatility = math.sqrt(np.mean(opening**2) / self.periods.h)
        low, high, _ = self._usual(p, 1e-12)
        high = math.sqrt(high**2 + 12 * self.variance_jumps.size(p))
        # Both tails are stretched by half, for a series that starts outside them.
        low, high = min(low, volatility) / 1.5, 1.5 * max(high, volatility)
        span = 300 * scales.spacing
        return Extent(max(low, scales.centre - span), min(high, scales.centre + span), 6.0)

    def _usual(self, p: Parameters, tail: float) -> Extent:
        return Extent(*self.variance.usual_range(p, self.variance_jumps.inflow(p), tail))

    def _spacing(self, p: Parameters, resolution: Resolution) -> Any:
        # It is smooth in F, since a kink in the likelihood would pass for curvature.
        mesh = resolution.mesh * (1 - (1 - MESH_NEAR_ZERO) / (1 + (feller_ratio(p) / 1.1) ** 5))
        precision = 1 + sum(channel.precision(p) for channel in self.channels)
        return mesh * self.variance.step_sd(p, self.periods.h) / np.sqrt(precision)

    def _scales(self, p: Parameters, resolution: Resolution) -> Scales:
        h = self.periods.h
        sd, pull = self.variance.step_sd(p, h), -math.expm1(-p.kappa * h / 2)
        return Scales(self._spacing(p, resolution), sd, math.sqrt(p.theta), pull)

    def _on_grid(self, p: Parameters, grid: NodeGrid, resolution: Resolution) -> Discrete:
        h, spacing = self.periods.h, grid.coarse * self._spacing(p, resolution)
        own, rows = Parameters(p, spacing=spacing).distinct(*self.variance.names, "spacing")
        places = grid.places(np.sqrt(own.theta), own.spacing)
        x, log_weights = own.spacing * np.maximum(places, 0), self.variance.log_weights(own, places)

        # Each node's chances add up to 1 over its whole band, though part may lie off the grid.
        nodes, width = slice(grid.reach, -grid.reach), 2 * grid.reach + 1
        targets = (np.arange(width)[:, None] + np.arange(grid.nodes)).ravel()
        move = self.variance.move(own, np.tile(x[:, nodes], width), x.take(targets, axis=1), h)
        log_chance = move.log_density + log_weights.take(targets, axis=1)
        log_chance = log_chance.reshape(len(x), width, grid.nodes)
        log_chance -= log_chance.max(axis=1, keepdims=True)
        log_chance -= np.log(np.exp(log_chance).sum(axis=1, keepdims=True))

        x, inflow = x[rows, nodes], self.variance_jumps.inflow(p)
        jumps = self.variance_jumps.widened(p, h, *self.jumps.step(p, h, self.terms))
        return Discrete(
            x,
            self.variance.start(p, inflow, x, log_weights[rows, nodes]),
            log_chance.reshape(len(log_chance), 1, -1)[rows] + jumps.log_weight,
            move.rows(rows),
            jumps,
            self.variance_jumps.leap(p, h, x),
        )

    def _coefficients(self, p: Parameters, discrete: Discrete) -> list[Array]:
        """Of each column of the evidence: by row of `p`, term and move."""
        _, _, constant, move, jumps, _ = discrete
        columns = [each for c in self.channels for each in c.coefficients(p, move, jumps)]
        pairs = list(zip(columns, self._varies, strict=True))
        constant = sum((column for column, varies in pairs if not varies), constant)
        return [constant, *(column for column, varies in pairs if varies)]


def _chain(discrete: Discrete, columns: list[Array], row: int = 0) -> Chain:
    coefficients = np.empty((len(columns), *columns[0].shape[1:]))
    for k, column in enumerate(columns):
        coefficients[k] = column[row]
    shape = (*coefficients.shape[:2], -1, discrete.x.shape[1])
    leap = None if discrete.leap is None else discrete.leap[row]
    return Chain(discrete.start[row], coefficients.reshape(shape), leap)


def _change(column: Array, sums: Array) -> Array:
    """Of Σ column·sums, from the first row to each other. The column may lack either axis."""
    same = tuple(axis for axis in (0, 1) if column.shape[1 + axis] == 1)
    sums = sums.sum(axis=same) if same else sums
    return np.asarray((column[1:] - column[0]).reshape(len(column) - 1, sums.size) @ sums.ravel())
