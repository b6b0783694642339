"""Finding the maximum of a log likelihood, and its curvature there.

scipy's optimisers cannot start from a known curvature along a constraint, and that is what lets
an end of a profile interval cost one or two evaluations.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np

from jhmc.estimators.likelihood.maximiser.space import NUDGE, Parameters, Space, derivatives
from jhmc.model.statistics import Array

LONGEST_STEP = 1.0  # in any coordinate
# Differences magnify rounding. On a lattice, searches that differ only by that keep together.
LATTICE = 2.0**-22
PROBE = 0.04  # standard errors: the step of the differences that give the curvature
CONVERGED = 0.03  # log likelihood left to gain before the last Newton step, which takes the rest
RIVAL_BEHIND = 8.0  # another start that is further below a maximum is not followed


class Evaluation(NamedTuple):
    steps: Array  # each step's log density, given those before it
    gradient: Array  # of their sum, by coordinate; empty unless it was asked for
    nudged_steps: Callable[[], Array]  # works out `steps` for each of the other rows
    grid: Any = None  # any discrete choice that was made, to be kept near this point


class Kept(NamedTuple):
    """A grid that must be used as it is, so that the likelihood is smooth."""

    grid: Any


class Likelihood(Protocol):
    def __call__(self, p: Parameters, grid: Any) -> Evaluation:
        """At the first row of `p`. Any other rows are those of `Space.nudged`."""


class Point(NamedTuple):
    x: Array
    value: float  # less the penalty; −inf where it cannot be computed
    gradient: Array
    steps: Array
    nudged_steps: Callable[[], Array]
    grid: Any


class Objective(NamedTuple):
    """A log likelihood less its penalty."""

    likelihood: Likelihood
    space: Space
    tick: Callable[[], None] = lambda: None  # called at each evaluation
    # level + tilt·x is added, to correct a rough likelihood near its maximum.
    level: float = 0.0
    tilt: Any = 0.0

    def at(self, x: Array, grid: Any = None, gradient: bool = True) -> Point:
        self.tick()
        x = np.round(x / LATTICE) * LATTICE
        if not np.all((self.space.low - 1 < x) & (x < self.space.high + 1)):
            return Point(x, -math.inf, x * np.nan, np.empty(0), lambda: np.empty(0), grid)
        p = self.space.nudged(x) if gradient else self.space.at(x).columns()
        steps, slope, nudged_steps, grid = self.likelihood(p, grid)
        penalty, pull = self.space.penalty(x, p)
        value = float(steps.sum() + np.sum(self.tilt * x)) + self.level - penalty
        if gradient:
            slope = slope + self.tilt - pull
        if not math.isfinite(value + slope.sum()):
            value = -math.inf
        return Point(x, value, slope, steps, nudged_steps, grid)


class Optimum(NamedTuple):
    objective: Objective
    x: Array
    value: float
    grid: Any
    covariance: Array  # the inverse of the curvature
    influence: Array  # each step's share in the error of x: a row for each step
    rivals: tuple["Optimum", ...] = ()  # other maxima, which are lower

    @property
    def space(self) -> Space:
        return self.objective.space

    @property
    def parameters(self) -> Parameters:
        return self.space.at(self.x)

    @property
    def log_likelihood(self) -> float:
        return self.value + self.space.penalty(self.x)[0]

    def with_slope(self, function: Callable[[Parameters], Any]) -> tuple[float, Array]:
        """A function of the parameters, and its gradient in x."""
        values = (function(self.space.nudged(self.x)) + np.zeros((len(self.x) + 1, 1)))[:, 0]
        return float(values[0]), derivatives(values)


def bfgs(
    objective: Objective,
    point: Point,
    inverse: Array,
    tolerance: float,
    limit: int = 60,
    enough: float = math.inf,
) -> tuple[Point, Array]:
    """Climb until a Newton step would gain under `tolerance`, or the value is `enough`.

    `inverse` is a guess at the inverse curvature, and the new one is returned too.
    If it is singular, x stays in its span.
    """
    for _ in range(limit):
        step = inverse @ point.gradient
        if point.value > enough or not point.gradient @ step / 2 > tolerance:
            break
        step *= min(1.0, LONGEST_STEP / float(np.abs(step).max()))
        for _ in range(8):
            trial = objective.at(point.x + step, point.grid)
            slope, rise = float(point.gradient @ step), trial.value - point.value
            if rise > 1e-4 * slope:
                break
            step *= max(0.1, slope / (2 * (slope - rise)))  # to the top of a parabola
        else:
            break
        change = point.gradient - trial.gradient
        bend = step @ change
        if bend > 0.1 * slope:
            turn = np.eye(len(step)) - np.outer(step, change) / bend
            inverse = turn @ inverse @ turn.T + np.outer(step, step) / bend
        else:  # hardly curved this way, so go further next time
            inverse = inverse + 3 * np.outer(step, step) / slope
        point = trial
    return point, inverse


def first_inverse(objective: Objective, point: Point) -> Array:
    """From the outer product of the steps' scores, which is positive."""
    scores = (point.nudged_steps() - point.steps) / NUDGE
    scores -= scores.mean(axis=1, keepdims=True)
    return np.linalg.inv(scores @ scores.T + np.diag(1 + objective.space.spread**-2))


def maximise(
    objective: Objective, start: Array, inverse: Array | None = None, grid: Any = None
) -> Optimum | None:
    """None unless the search ends where the gradient vanishes and the curvature is a maximum's."""
    point = objective.at(start, grid)
    if point.value == -math.inf:
        return None
    if not len(start):
        no_influence = np.empty((len(point.steps), 0))
        return Optimum(objective, start, point.value, point.grid, np.empty((0, 0)), no_influence)
    try:
        if inverse is None:
            inverse = first_inverse(objective, point)
        for _ in range(5):
            point, inverse = bfgs(objective, point, inverse, CONVERGED / 2)
            # Each coordinate is probed in units of its error given the others.
            units = np.diag(np.linalg.inv(inverse)) ** -0.5
            probes = [objective.at(x, Kept(point.grid)) for x in point.x + PROBE * np.diag(units)]
            if any(probe.value == -math.inf for probe in probes):
                return None
            units = np.diag([probe.x - point.x for probe in probes]) / PROBE  # as on the lattice
            curvature = np.array([point.gradient - probe.gradient for probe in probes]) * units
            sizes, turn = np.linalg.eigh((curvature + curvature.T) / (2 * PROBE))
            axes = units[:, None] * turn
            inverse = axes / np.maximum(np.abs(sizes), 1e-4) @ axes.T
            step = inverse @ point.gradient
            gain = float(point.gradient @ step) / 2
            if sizes[0] > 0 and gain < CONVERGED:
                scores = np.array([probe.steps - point.steps for probe in probes]).T
                influence = (scores - scores.mean(axis=0)) / (PROBE * units) @ inverse
                x, value = point.x + step, point.value + gain
                return Optimum(objective, x, value, point.grid, inverse, influence)
            if sizes[0] <= 0:
                point = _leave_saddle(objective, point, axes[:, 0])
    except np.linalg.LinAlgError:
        pass
    return None


def with_rivals(optimum: Optimum, starts: Iterable[Array]) -> Optimum:
    """The highest of this maximum and any that lie uphill from the `starts`, with the others."""
    maxima = [optimum]
    for start in starts:
        point = optimum.objective.at(start, optimum.grid, gradient=False)
        if not optimum.value - point.value < RIVAL_BEHIND:
            continue
        other = maximise(optimum.objective, start, None, optimum.grid)
        if other is not None and all(_apart(each, other.x) for each in maxima):
            maxima.append(other)
    highest, *others = sorted(maxima, key=lambda each: -each.value)
    return highest._replace(rivals=tuple(others))


def _apart(optimum: Optimum, x: Array) -> bool:
    """By more than a standard error."""
    return bool((x - optimum.x) @ np.linalg.solve(optimum.covariance, x - optimum.x) > 1)


def nested(objective: Objective, near: Optimum, grid: Any = None) -> Optimum | None:
    """The maximum over some of the coordinates of `near`, with no curvature of its own."""
    kept = [near.space.names.index(name) for name in objective.space.names]
    point = objective.at(near.x[kept], grid)
    if point.value == -math.inf:
        return None
    point, inverse = bfgs(objective, point, near.covariance[np.ix_(kept, kept)], CONVERGED)
    return Optimum(objective, point.x, point.value, point.grid, inverse, np.empty((0, len(kept))))


def refine(rough: Optimum, fine: Likelihood) -> Optimum | None:
    """Move the maximum of a rough likelihood to that of a `fine` one, by a step of Newton's."""
    objective = rough.objective._replace(likelihood=fine)
    point = objective.at(rough.x, rough.grid)
    step = rough.covariance @ point.gradient
    gain = float(point.gradient @ step) / 2
    rivals = tuple(filter(None, (refine(rival, fine) for rival in rough.rivals)))
    if not gain < CONVERGED:  # then the rough one's shape is suspect too
        closer = maximise(objective, rough.x, rough.covariance, rough.grid)
        return closer and closer._replace(rivals=rivals)
    level = point.value - rough.value - float(point.gradient @ rough.x)
    corrected = rough.objective._replace(level=level, tilt=point.gradient)
    x, value = rough.x + step, point.value + gain
    return rough._replace(objective=corrected, x=x, value=value, rivals=rivals)


def _leave_saddle(objective: Objective, point: Point, direction: Array) -> Point:
    direction = direction * math.copysign(0.5, direction @ point.gradient)
    moved = objective.at(point.x + direction / max(1, np.abs(direction).max()), point.grid)
    return point if moved.value == -math.inf else moved
