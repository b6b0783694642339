"""The slow likelihood's maximum and its profiles, by scipy's BFGS."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from benchmarks.slow.likelihood import REACH, evaluate, make_grid

NAMES = ("theta", "kappa", "mu", "sigma", "rho", "intensity", "jump_mean", "jump_sd")
NUDGE = 1e-6
RANGE = 1.3  # the factor by which σ and √(1 − ρ²) may vary on one grid
MOST_MOVES = 100_000  # on a grid; a search turns back from parameters that would need more
MOST_EVALUATIONS = 30  # in one search
OUT_OF_REACH = -1e9, np.zeros(len(NAMES))
FLAT = 0.1  # a search ends when no slope is above this, per standard error


def to_coordinate(name, value):
    if name in ("mu", "jump_mean"):
        return value
    return np.arctanh(value) if name == "rho" else np.log(value)


def to_point(p):
    return np.array([to_coordinate(name, p[name]) for name in NAMES])


def to_parameters(x):
    p = dict(zip(NAMES, np.exp(x).tolist(), strict=True))
    return p | {"mu": x[2], "rho": np.tanh(x[4]), "jump_mean": x[6]}


def direction(name):
    """(w, c) such that the coordinate of `name` is w·x + c."""
    if name == "feller_ratio":
        return np.array([1.0, 1, 0, -2, 0, 0, 0, 0]), np.log(2)
    return np.eye(len(NAMES))[NAMES.index(name)], 0.0


class Optimum(NamedTuple):
    x: np.ndarray
    value: float
    converged: bool


class SlowFit:
    """The penalised log likelihood of `returns`, and its maximum near the parameters `start`."""

    def __init__(self, returns, h, top, penalty, start, fineness=1.0):
        self.returns, self.h, self.top, self.penalty = returns, h, top, penalty
        self.start, self.fineness, self._grids = start, fineness, {}
        x = to_point(start)
        self.start_value, slope = self.value_and_slope(x)
        self.time_at_top = self._last.time_at_top
        steps = 1e-3 * np.array([1, 1, 1, 1, 1, 1, start["jump_sd"], 1])
        slopes = np.array([self.value_and_slope(x + step)[1] for step in np.diag(steps)])
        curvature = (slope - slopes) / steps[:, None]
        sizes, axes = np.linalg.eigh((curvature + curvature.T) / 2)
        self.covariance = axes / np.maximum(np.abs(sizes), 0.1) @ axes.T
        self.best = self.search(x, flat=FLAT / 5)

    def grid(self, p):
        """One serves a range of σ and ρ. Too coarse a grid would give too high a likelihood."""
        sigma, own_noise = self.start["sigma"], np.sqrt(1 - self.start["rho"] ** 2)
        ratios = p["sigma"] / sigma, np.sqrt(1 - p["rho"] ** 2) / own_noise
        key = tuple(RANGE ** np.round(np.log(ratios) / np.log(RANGE)))
        if key not in self._grids:
            sigmas = sigma * key[0] * RANGE ** np.array([-0.5, 0.5])
            own_noise = min(own_noise * key[1] / np.sqrt(RANGE), 1)
            nodes = self.top / (sigmas[0] * own_noise * np.sqrt(self.h) / 2)
            if not nodes * 2 * REACH / own_noise < MOST_MOVES:
                return None
            rho, kappa = np.sqrt(1 - own_noise**2), 3 * self.start["kappa"]
            self._grids[key] = make_grid(self.top, self.h, sigmas, rho, kappa, self.fineness)
        return self._grids[key]

    def value_and_slope(self, x):
        p, nearby = to_parameters(x), [to_parameters(y) for y in x + NUDGE * np.eye(len(x))]
        with np.errstate(all="ignore"):
            if (grid := self.grid(p)) is None:
                return OUT_OF_REACH
            self._last = evaluate(self.returns, self.h, grid, p, nearby)
            cost = self.penalty(p)
            slope = (self._last.changes - [self.penalty(q) - cost for q in nearby]) / NUDGE
        value = self._last.log_likelihood - cost
        return (value, slope) if np.isfinite(value + slope.sum()) else OUT_OF_REACH

    def search(self, start, keeping=None, flat=FLAT):
        """Climb from `start`, in units of standard errors, perhaps `keeping`·x as it is there."""
        axes = np.linalg.cholesky(self.covariance)
        if keeping is not None:
            axes = axes @ linalg.null_space([keeping @ axes])

        budget = iter(range(MOST_EVALUATIONS))

        def loss(z):
            if next(budget, None) is None:
                return 1e9, np.zeros(len(z))
            value, slope = self.value_and_slope(start + axes @ z)
            return self.start_value - value, -slope @ axes

        options = {"gtol": flat, "xrtol": 1e-3}
        end = optimize.minimize(loss, np.zeros(axes.shape[1]), jac=True, options=options)
        converged = np.abs(end.jac).max() < 3 * FLAT and end.fun < 1e8
        return Optimum(start + axes @ end.x, self.start_value - end.fun, converged)

    def signed_root(self, name, value, stages=1, start=None):
        """Of twice the log likelihood lost by holding `name` at `value`; and where that is.

        In several `stages`, each search starts on the line through the two optima before it.
        A `start` takes the place of the maximum as the point to set out from.
        """
        weights, constant = direction(name)
        distance = to_coordinate(name, value) - constant - weights @ self.best.x
        path = self.covariance @ weights / (weights @ self.covariance @ weights)
        held = self.best if start is None else self.best._replace(x=start)
        stride = (distance - weights @ (held.x - self.best.x)) * path / stages
        for _ in range(stages):
            before, held = held, self.search(held.x + stride, weights)
            stride = held.x - before.x
        return np.sign(distance) * np.sqrt(max(2 * (self.best.value - held.value), 0)), held

    def estimate(self, name):
        p = to_parameters(self.best.x)
        return 2 * p["theta"] * p["kappa"] / p["sigma"] ** 2 if name == "feller_ratio" else p[name]
