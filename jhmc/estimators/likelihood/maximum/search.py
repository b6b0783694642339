"""Finding the maximum of a log likelihood, and its curvature there.

scipy's optimisers cannot start from a known curvature along a constraint, and that is what lets
an end of a profile interval cost one or two evaluations.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from jhmc.estimators.likelihood.parameters import Space
from jhmc.model.statistics import Array

LONGEST_STEP = 1.0  # in any coordinate
# Differences magnify rounding. On a lattice, numpy's and numba's searches visit the same points.
LATTICE = 2.0**-26
PROBE = 0.02  # standard errors: the step of the differences that give the curvature
CONVERGED = 0.01  # log likelihood left to gain before the last Newton step, which takes the rest
ROUGHEST = 0.5  # the same, for a rough likelihood's maximum: it is then one standard error off


class Evaluation(NamedTuple):
    steps: Array  # each step's log density, given those before it
    gradient: Array | None  # of their sum
    layout: Any = None  # any discrete choice, such as a grid's size, that depends on x


class Likelihood(Protocol):
    def __call__(self, space: Space, x: Array, gradient: bool, layout: Any) -> Evaluation:
        """It keeps to a `layout` that it is given, so as to be smooth in x."""


class Point(NamedTuple):
    x: Array
    value: float  # less the penalty; −inf where it cannot be computed
    gradient: Array
    steps: Array
    layout: Any


class Objective(NamedTuple):
    """A log likelihood less its penalty."""

    likelihood: Likelihood
    space: Space
    tick: Callable[[], None] = lambda: None  # called at each evaluation
    tilt: Any = 0.0  # added to the gradient, to correct a rough likelihood near `pivot`
    pivot: Any = 0.0

    def at(self, x: Array, near: Point | None = None, gradient: bool = True) -> Point:
        self.tick()
        x = np.round(x / LATTICE) * LATTICE
        if not np.all((self.space.low - 1 < x) & (x < self.space.high + 1)):
            return Point(x, -math.inf, x * np.nan, np.empty(0), None)
        found = self.likelihood(self.space, x, gradient, near.layout if near else None)
        penalty, pull = self.space.penalty(x)
        value = float(found.steps.sum() + np.sum(self.tilt * (x - self.pivot))) - penalty
        slope = -pull if found.gradient is None else found.gradient + self.tilt - pull
        if not math.isfinite(value + slope.sum()):
            value = -math.inf
        return Point(x, value, slope, found.steps, found.layout)


class Maximum(NamedTuple):
    objective: Objective
    x: Array
    value: float
    covariance: Array  # the inverse of the curvature
    influence: Array  # each step's share in the error of x: a row for each step

    @property
    def log_likelihood(self) -> float:
        return self.value + self.objective.space.penalty(self.x)[0]


def climb(
    objective: Objective, point: Point, inverse: Array, tolerance: float, limit: int = 60
) -> tuple[Point, Array]:
    """BFGS, until a Newton step would gain under `tolerance`. Returns the new `inverse` too.

    `inverse` is a guess at the inverse curvature. If it is singular, x stays in its span.
    """
    for _ in range(limit):
        step = inverse @ point.gradient
        gain = float(point.gradient @ step) / 2
        if not gain > tolerance:
            break
        step *= min(1.0, LONGEST_STEP / float(np.abs(step).max()))
        for _ in range(8):
            trial = objective.at(point.x + step, point if gain < 0.5 else None)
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
    """From the outer product of the steps' scores, which needs no gradient and is positive."""
    size = 1e-4
    nudged = (objective.at(x, point, gradient=False) for x in point.x + size * np.eye(len(point.x)))
    scores = np.array([(each.steps - point.steps) / size for each in nudged])
    scores -= scores.mean(axis=1, keepdims=True)
    return np.linalg.inv(scores @ scores.T + np.diag(1 + objective.space.spread**-2))


def maximise(objective: Objective, start: Array, inverse: Array | None = None) -> Maximum | None:
    """None unless the search ends where the gradient vanishes and the curvature is a maximum's."""
    point = objective.at(start)
    if point.value == -math.inf:
        return None
    try:
        if inverse is None:
            inverse = first_inverse(objective, point)
        for _ in range(5):
            point, inverse = climb(objective, point, inverse, CONVERGED / 3)
            axes = np.linalg.cholesky(inverse).T
            probes = [objective.at(point.x + PROBE * axis, point) for axis in axes]
            if any(probe.value == -math.inf for probe in probes):
                return None
            curvature = np.array([point.gradient - probe.gradient for probe in probes]) @ axes.T
            sizes, turn = np.linalg.eigh((curvature + curvature.T) / (2 * PROBE))
            root = turn / np.sqrt(np.maximum(np.abs(sizes), 1e-3))
            inverse = axes.T @ root @ root.T @ axes
            step = inverse @ point.gradient
            gain = float(point.gradient @ step) / 2
            if sizes[0] > 0 and gain < CONVERGED:
                scores = np.array([probe.steps - point.steps for probe in probes]).T / PROBE
                influence = (scores - scores.mean(axis=0)) @ (root @ root.T @ axes)
                return Maximum(objective, point.x + step, point.value + gain, inverse, influence)
            point = _escape(objective, point, turn[:, 0] @ axes if sizes[0] <= 0 else 0 * step)
    except np.linalg.LinAlgError:
        pass
    return None


def refine(top: Maximum, fine: Likelihood) -> Maximum | None:
    """Move the maximum of a rough likelihood to that of a `fine` one, by a step of Newton's."""
    objective = top.objective._replace(likelihood=fine)
    gradient = objective.at(top.x).gradient
    step = top.covariance @ gradient
    gain = float(gradient @ step) / 2
    if not gain < ROUGHEST:
        return maximise(objective, top.x, top.covariance)
    tilted = top.objective._replace(tilt=gradient, pivot=top.x)
    return top._replace(objective=tilted, x=top.x + step, value=top.value + gain)


def _escape(objective: Objective, point: Point, direction: Array) -> Point:
    """Leave a saddle along `direction`, and choose the layout afresh."""
    direction = direction * math.copysign(0.5, direction @ point.gradient)
    moved = objective.at(point.x + direction / max(1, np.abs(direction).max()))
    return point if moved.value == -math.inf else moved
