"""From tests to bounds: the values of θ or κ at which r crosses a critical value.

r falls as the hypothesised value rises, but the critical value moves too, and on a short path the
two can cross several times. So a search scans every value at which they could, and then closes in
on one crossing: the outermost for an end, and the first from the MLE for the estimate.
"""

from typing import NamedTuple

import numpy as np

from jhmc.estimators.calibrated import lattice
from jhmc.estimators.calibrated.calibration import CriticalValues
from jhmc.estimators.calibrated.candidates import Candidates, KappaCandidates, ThetaCandidates
from jhmc.estimators.calibrated.roots import Quadratic
from jhmc.model.statistics import Array

_BATCH = 4000  # paths; enough to hide the cost of numpy's calls, and a scan takes about 40 MB
_TINY = 1e-30  # for a gap that is exactly 0


class _Effort(NamedTuple):
    scanned: int  # values
    refinements: int  # steps of regula falsi


# Where κ̂ is this many standard errors above 0, the critical values hardly move along a search.
_CLEAR = 7.0
_QUICK = _Effort(2, 2)
# Elsewhere θ's can be steep, and κ's are still smooth.
_THOROUGH: dict[type[Candidates], _Effort] = {
    ThetaCandidates: _Effort(47, 10),
    KappaCandidates: _Effort(10, 7),
}


def invert(kind: type[Candidates], q: Quadratic, table: CriticalValues, score: float) -> Array:
    """Rows of low ends, estimates and high ends, with Φ(−score) in each tail."""
    result = np.empty((3, len(q.m)))
    critical = table.at(score), table.at(0), table.at(-score)
    clear = q.kappa > _CLEAR * q.sd_kappa
    for chosen, effort in ((clear, _QUICK), (~clear, _THOROUGH[kind])):
        paths = np.flatnonzero(chosen)
        for start in range(0, len(paths), _BATCH):
            batch = paths[start : start + _BATCH]
            result[:, batch] = _Search(kind(q.select(batch)), effort).run(*critical)
    return result


class _Search:
    """For one batch of paths. A gap is r less a critical value."""

    def __init__(self, candidates: Candidates, effort: _Effort) -> None:
        self._candidates, self._effort = candidates, effort

    def run(self, upper: Array, median: Array, lower: Array) -> Array:
        reaching = self._candidates.reaching
        # Outside this stretch r is beyond every critical value. The MLE is within it.
        first, last = reaching(max(upper.max(), 0) + 0.01), reaching(min(lower.min(), 0) - 0.01)
        x = first + np.linspace(0, 1, self._effort.scanned)[:, None] * (last - first)
        x[-1] = last  # to the bit, since it may stand for ∞
        to_upper, to_median, to_lower = self._gaps(x, upper, median, lower)
        low = self._crossing(upper, 1.0, x, to_upper)
        high = self._crossing(lower, -1.0, x[::-1], to_lower[::-1])

        at_mle = reaching(0)
        (from_mle,) = self._gaps(at_mle, median)
        way = np.where(from_mle > 0, 1.0, -1.0)
        x, to_median = (np.where(way > 0, rows, rows[::-1]) for rows in (x, to_median))
        ahead = way * (x - at_mle) > 0
        x, to_median = np.where(ahead, x, at_mle), np.where(ahead, to_median, from_mle)
        estimate = self._crossing(median, way, x, to_median)

        # An accepted island can be too narrow for the scan. The estimate is always accepted.
        ends = np.array([np.minimum(low, estimate), estimate, np.maximum(high, estimate)])
        return self._candidates.value(ends)

    def _gaps(self, x: Array, *critical: Array) -> list[Array]:
        tested = self._candidates.test(x)
        read = lattice.interpolator(critical[0].shape, lattice.locate(self._candidates.q, tested))
        return [tested.r - read(values) for values in critical]

    def _crossing(self, critical: Array, way: Array | float, x: Array, gaps: Array) -> Array:
        """The first x, down the rows, at which way·gap has fallen to 0. If none, the last x."""
        gaps, paths = way * gaps, np.arange(x.shape[1])
        fallen = gaps <= 0
        crosses = fallen.any(axis=0)
        after = np.where(crosses, fallen.argmax(axis=0), len(x) - 1)
        before = np.maximum(after - crosses, 0)
        a, b = x[before, paths], x[after, paths]
        # Where a = b, any gaps of opposite signs leave it there.
        gap_a = np.where(before == after, 1, gaps[before, paths])
        gap_b = np.where(before == after, -1, gaps[after, paths])
        for _ in range(self._effort.refinements):
            c = a + (b - a) * (gap_a / (gap_a - gap_b))
            gap = way * self._gaps(c, critical)[0]
            # The Pegasus rule: an end that stays counts for less, or it would stay for ever.
            crossed = (gap > 0) != (gap_b > 0)
            weight = (np.abs(gap_b) + _TINY) / (np.abs(gap_b) + np.abs(gap) + _TINY)
            a, gap_a = np.where(crossed, b, a), np.where(crossed, gap_b, weight * gap_a)
            b, gap_b = c, gap
        crossing: Array = a + (b - a) * (gap_a / (gap_a - gap_b))
        return crossing
