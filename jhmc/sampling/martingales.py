"""From a path's sums to its control variates, as docs/methods/control-variates.md defines them.

Each function gives named arrays of the shape (horizons, paths). Every one has a mean of exactly 0
over all paths, failed ones too, and is scaled to be of the order of 1.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement, pairwise
from typing import Any, NamedTuple

import numpy as np

from jhmc.model.parameters import Model
from jhmc.model.statistics import Array
from jhmc.sampling import jump_sums
from jhmc.sampling.grid import Grid
from jhmc.sampling.variance_jumps import VarianceJumps

Columns = dict[str, Array]

FIRST_ORDER = ("M1", "M2", "M3", "M4")
ROW_SQUARES = ("ww", "wb", "bb", "returns")
_PAIRS = {f"M{i + 1}*M{j + 1}": (i, j) for i, j in combinations_with_replacement(range(4), 2)}
PRODUCTS = tuple(_PAIRS)

_VALUES_AT_ONCE = 30_000  # rows times paths, so that their differences stay in cache


class Pair(NamedTuple):
    """Two martingales of one Brownian motion, and their brackets: 11, 12 and 22."""

    first: Array
    second: Array
    brackets: tuple[Any, Any, Any]


def with_products(of_w: Pair, of_b: Pair) -> Columns:
    """M1 to M4, and each product less its bracket. W and B have none in common."""
    M = [of_w.first, of_w.second, of_b.first, of_b.second]
    pairs = [(0, 0), (0, 1), (1, 1), (2, 2), (2, 3), (3, 3)]
    brackets = dict(zip(pairs, (*of_w.brackets, *of_b.brackets), strict=True))
    columns = dict(zip(FIRST_ORDER, M, strict=True))
    for name, (i, j) in _PAIRS.items():
        columns[name] = M[i] * M[j]
        if (i, j) in brackets:
            columns[name] -= brackets[i, j]
    return columns


def _scaled(pair: Pair, m: Model, duration: Array) -> Pair:
    """`pair` has weights like 1/√Y and √Y, and runs for `duration` at each horizon."""
    a, b = np.sqrt(m.theta / duration), 1 / np.sqrt(m.theta * duration)
    first, both, second = pair.brackets
    return Pair(a * pair.first, b * pair.second, (a * a * first, a * b * both, b * b * second))


def on_grid(grid: Grid, horizons: Sequence[float], sums: Array) -> list[Pair]:
    """W's pair, and B's if the loop has it, from the sums of a `MartingaleTally` by horizon."""
    steps = np.array([[float(grid.steps(T))] for T in horizons])
    rows = sums.swapaxes(0, 1)[:7]
    brackets = rows[0], rows[1], rows[2]
    pairs = [Pair(rows[i], rows[i + 1], brackets) for i in range(3, len(rows), 2)]
    return [_scaled(pair, grid.model, steps) for pair in pairs]


def in_continuous_time(
    m: Model, horizons: Sequence[float], I1: Array, I2: Array, root_dW: Array, dW_by_root: Array
) -> Pair:
    """∫dW/√Y and ∫√Y dW. The first is 0 at any horizon where its tails would be too heavy."""
    T = np.array(horizons)[:, None]
    # I2's squared coefficient of variation is about 2/(κT(F − 1)). At a higher F, Y rarely dips.
    light = (m.kappa * T * (m.feller_ratio - 1) >= 10) | (m.feller_ratio >= 4)
    drawn = np.isfinite(I1 + I2)  # under one path in 1e11 leaves the sampler's tables
    first, second = drawn & light, drawn
    brackets = np.where(first, I2, 0.0), np.where(first, T, 0.0), np.where(second, I1, 0.0)
    pair = Pair(np.where(first, dW_by_root, 0.0), np.where(second, root_dW, 0.0), brackets)
    return _scaled(pair, m, T)


def given_y(
    horizons: Sequence[float], Y_T: Array, I1: Array, I2: Array, root_dB: Array, dB_by_root: Array
) -> Pair:
    """B's pair where B has no grid: ∫dB/√Y and ∫√Y dB, as independent standard normals given Y."""
    slope = np.array(horizons)[:, None] / I2
    D = I1 - slope * slope * I2
    defined = (Y_T > 0) & (D > 1e-12 * I1)  # Y has not failed, and has moved; B has no say in that
    first = np.where(defined, dB_by_root / np.sqrt(I2), 0.0)
    second = np.where(defined, (root_dB - slope * dB_by_root) / np.sqrt(D), 0.0)
    return Pair(first, second, (defined, 0.0, defined))


def of_start(m: Model, Y_0: Array | float, jumps: VarianceJumps | None = None) -> Columns:
    """A stationary Y_0, less its mean."""
    mean = m.theta + (jumps.intensity * jumps.mean / m.kappa if jumps else 0.0)
    return {"start": np.asarray(Y_0) / mean - 1} if m.stationary else {}


def of_rows(
    grid: Grid, horizons: Sequence[float], innovations: Array, every: float, sum_of_y: Array
) -> Columns:
    """Squares and products of each row's innovations, less their brackets.

    `innovations` has the running sums of e, b and √Y(ρe + √(1−ρ²)b), at times `every` apart, with
    the shape (3, paths, times). An estimator sees only rows, so a step's own squares would not do.
    """
    _, paths, times = innovations.shape
    sums = np.empty((len(ROW_SQUARES), len(horizons), paths))
    stretches = list(pairwise([0, *(round(T / every) for T in horizons)]))
    together = max(_VALUES_AT_ONCE // times, 1)
    for first in range(0, paths, together):
        some = slice(first, first + together)
        e, b, returns = np.diff(innovations[:, some])
        for row, terms in zip(sums, (e * e, e * b, b * b, returns * returns), strict=True):
            for h, (start, stop) in enumerate(stretches):
                row[h, some] = terms[:, start:stop].sum(axis=1)
    ww, wb, bb, returns = sums.cumsum(axis=1)
    steps = np.array([[grid.steps(T)] for T in horizons])
    scale = np.sqrt(steps * grid.steps(every))
    centred = ww - steps, wb, bb - steps, (returns - sum_of_y) / grid.model.theta
    return {name: x / scale for name, x in zip(ROW_SQUARES, centred, strict=True)}


class JumpControls:
    """Sums over the jumps, less their means: those that the law knows exactly."""

    def __init__(self, grid: Grid, horizons: Sequence[float], paths: range) -> None:
        self._terms, self._T = jump_terms(grid), np.array(horizons)[:, None]
        functions = [function for function, _ in self._terms.values()]
        self.listener = jump_sums.ByHorizon(functions, [grid.steps(T) for T in horizons], paths)

    def columns(self) -> Columns:
        named = zip(self._terms.items(), self.listener.sums, strict=True)
        return {name: sums - rate * self._T for (name, (_, rate)), sums in named}


def jump_terms(grid: Grid) -> dict[str, tuple[jump_sums.OfEachJump, float]]:
    """For each control of the jumps, its function of a jump, and its sum's mean in unit time."""
    powers = {
        "jump_number": jump_sums.one,
        "jump_sum": jump_sums.drawn,
        "jump_squares": jump_sums.drawn_squared,
    }
    rates = grid.jumps.power_rates() if grid.jumps else ()
    terms: dict[str, tuple[jump_sums.OfEachJump, float]] = {
        name: (powers[name], rate) for name, rate in zip(powers, rates, strict=False)
    }
    if rates and (law := grid.variance_jumps):
        terms["variance_jump_sum"] = jump_sums.leap, rates[0] * law.mean
    return terms
