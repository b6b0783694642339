"""From the simulated r of a true hypothesis, at every node, to its critical values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from jhmc.estimators.calibrated import lattice
from jhmc.estimators.calibrated.roots import Quadratic, Tested
from jhmc.model.statistics import Array

_FINENESS = 6  # a correction reads the nearest node of a lattice so many times finer
# Rounds of correction. The median of r for θ is slow to settle, as its law has two peaks.
_TAIL_ROUNDS, _MEDIAN_ROUNDS = 2, 6


class CriticalValues(NamedTuple):
    """r falls below `values[k]`, read at the constrained MLE, with probability Φ(`scores[k]`)."""

    scores: Array
    values: Array  # (scores, F, κT, start), ascending along the first axis

    def at(self, score: float) -> Array:
        """The lattice of values at any score. Past the last one, r's tail is taken as normal."""
        weights = [np.interp(score, self.scores, unit) for unit in np.eye(len(self.scores))]
        beyond = score - np.clip(score, self.scores[0], self.scores[-1])
        values: Array = np.einsum("k,k...", weights, self.values) + beyond
        return values

    def score(self, r: Array, place: lattice.Place) -> Array:
        """The inverse of `at`: the score whose value at `place` is r."""
        read = lattice.interpolator(self.values.shape[1:], place)
        below = read(self.values[0])
        score = self.scores[0] + np.minimum(r - below, 0)
        for width, values in zip(np.diff(self.scores), self.values[1:], strict=True):
            above = read(values)
            score += width * np.clip((r - below) / (above - below + 1e-12), 0, 1)
            below = above
        result: Array = score + np.maximum(r - below, 0)
        return result


class _Judged(NamedTuple):
    """A node's paths. Row 0 is for the true value, and any others for values nearer the MLE."""

    r: NDArray[np.float32]
    where: NDArray[np.int32]  # the constrained MLE, in the finer lattice

    def gap(self, critical: Array) -> Array:
        """r less the critical value that it meets. It is negative if the truth seems too high."""
        return self.r[0] - critical.take(self.where[0])

    def gap_of_estimate(self, critical: Array) -> Array:
        """The same for the estimate, which stops at the first crossing on its way from the MLE."""
        if len(self.r) == 1:
            return self.gap(critical)
        gaps = self.r - critical.take(self.where)
        return np.where(self.r[0] < 0, gaps.min(axis=0), gaps.max(axis=0))


class Calibration:
    """Takes the nodes of one table in order, and gives the table."""

    def __init__(self, shape: lattice.Shape, scores: Sequence[float]) -> None:
        self._shape, self._scores = shape, np.array(scores)
        self._quantiles: list[Array] = []
        self._judged: dict[int, _Judged] = {}

    def add(self, q: Quadratic, tested: Tested, *, corrected: bool) -> None:
        """The next node. `tested` may have rows, as `_Judged` does."""
        r = np.atleast_2d(tested.r).astype(np.float32)
        if corrected:
            where = lattice.nearest(self._shape, _FINENESS, lattice.locate(q, tested))
            self._judged[len(self._quantiles)] = _Judged(r, where.reshape(r.shape))
        self._quantiles.append(np.sort(r[0])[_rank(self._scores, len(r[0]))])

    def quantiles(self) -> Array:
        """Of r at each node, in the shape of `CriticalValues.values`."""
        return np.stack(self._quantiles, axis=1).reshape(-1, *self._shape)

    def corrected(self) -> CriticalValues:
        """Start from each node's quantiles of r, and correct them for the error in the nuisance.

        A path is judged at its constrained MLE, and not at the node that it came from. So each
        round moves a node's value by the quantile of its paths' gaps, which should be 0.
        """
        values = self.quantiles().reshape(len(self._scores), -1)
        for row, score in zip(values, self._scores, strict=True):
            for _ in range(_TAIL_ROUNDS if score else _MEDIAN_ROUNDS):
                critical = lattice.refined(row.reshape(self._shape), _FINENESS).ravel()
                for node, judged in self._judged.items():
                    gap = judged.gap(critical) if score else judged.gap_of_estimate(critical)
                    rank = _rank(score, len(gap))
                    row[node] += np.partition(gap, rank)[rank]
        ascending = np.sort(values, axis=0).astype(float)
        return CriticalValues(self._scores, ascending.reshape(-1, *self._shape))


def _rank(score: Array | float, paths: int) -> NDArray[np.intp]:
    return np.asarray(ndtr(score) * paths).astype(np.intp)
