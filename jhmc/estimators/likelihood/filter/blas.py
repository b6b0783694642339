"""The forward and backward passes on BLAS, for an install without numba."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg.blas import dasum, dgbmv, dtbsv

from jhmc.estimators.likelihood.filter.records import (
    LEAST_TERM,
    LOG_RANGE,
    Chain,
    Evidence,
    Expected,
)
from jhmc.estimators.likelihood.records import Index
from jhmc.model.statistics import Array

SEGMENT = 16  # steps with a kernel each, built at once: few enough to stay in the cache


# After dgbmv's vector come: its stride and offset, the output's old weight, the output, its stride
# and offset, whether to transpose, and whether to write in place. Keywords would be slower.


class BlasPasses:
    def __init__(self, evidence: Evidence, chain: Chain, keep: bool) -> None:
        self._evidence, self._chain, leap = evidence, chain, chain.leap
        _, _, width, nodes = chain.coefficients.shape
        self._reach = reach = width // 2
        self.filtered: Array = np.empty((len(evidence.kinds) + 1, nodes))
        self.filtered[0], mass = chain.start, 1.0
        if leap is not None:
            self._flying = np.asfortranarray([np.ones(nodes), -leap[2]])
            self._flights = np.empty_like(self.filtered[1:])
        for own, features, kinds in self._segments():
            _, (direct, *leaping) = self._last = self._kernels(features)
            laws = list(self.filtered[own.start : own.stop + 1])
            for t, kind, before, law in zip(count(own.start), kinds.tolist(), laws, laws[1:]):
                dgbmv(
                    nodes,
                    nodes,
                    reach,
                    reach,
                    1 / mass,
                    direct[kind],
                    before,
                    1,
                    0,
                    0.0,
                    law,
                    1,
                    0,
                    0,
                    1,
                )
                if leap is not None:
                    jumped = dgbmv(nodes, nodes, reach, reach, 1 / mass, leaping[0][kind], before)
                    self._flights[t] = flight = dtbsv(1, self._flying, jumped, lower=1)
                    law += leap[0] * flight
                    law[1:] += (leap[1] * flight)[:-1]
                mass = dasum(law) or np.nan
        self.density: Array = self.filtered[1:].sum(axis=1)
        self.filtered[1:] /= self.density[:, None]

    def backward(self, values: Array, features: int) -> Expected:
        leap, reach, (steps, nodes) = self._chain.leap, self._reach, self.filtered[1:].shape
        sums = np.zeros((features, *self._chain.coefficients.shape[1:]))
        leap_sums, means, first_term = np.zeros((3, nodes)), np.empty(steps + 1), np.empty(steps)
        later = np.ones(nodes)
        for own, rows, kinds in reversed(list(self._segments())):
            terms, routes = self._last if own.stop >= steps else self._kernels(rows)
            after = self._carry_back(routes, kinds, self.density[own], later)
            before = self.filtered[:-1][own]
            smoothed = self.filtered[1:][own] * after[0, :, reach:-reach]
            means[1:][own] = smoothed @ values * self.density[own]
            terms -= LEAST_TERM
            terms[:, :1] *= (derivative := self._derivative(before, after[0], kinds))
            if leap is not None:
                derivative = self._derivative(before, after[1], kinds)
                for way, (route, rise) in enumerate([(0, 0), (0, 1), (1, 1)]):
                    worth = after[route, :, reach + rise : reach + rise + nodes]
                    leap_sums[way] += np.einsum("ti,ti->i", self._flights[own], worth)
            terms[:, 1:] *= derivative
            sums += (rows[:, :features].T @ terms.reshape(len(terms), -1)).reshape(sums.shape)
            first_term[own] = terms[:, 0].sum(axis=(1, 2))[kinds]
        start = self._chain.start * later
        means[0] = start @ values
        return Expected(start, sums, leap_sums, means, first_term)

    def _carry_back(
        self, routes: list[list[Array]], kinds: Index, density: Array, later: Array
    ) -> Array:
        """By route, step and node, with zeros at each end: the worth of ending a step there.

        That is the later steps' density, over that of this step and them given the earlier ones.
        `later` goes in as that of the steps after these, and comes out as that of these too.
        """
        leap, reach, nodes = self._chain.leap, self._reach, len(later)
        after = np.zeros((len(routes), len(kinds), nodes + 2 * reach))
        rows, scales = [*after[0, ::-1, reach:-reach], later], [*(1 / density[::-1]).tolist(), 1.0]
        rows[0][:] = later * scales[0]
        steps = zip(count(len(kinds) - 1, -1), kinds[::-1].tolist(), scales[1:], rows, rows[1:])
        for t, kind, scale, worth, row in steps:
            dgbmv(
                nodes,
                nodes,
                reach,
                reach,
                scale,
                routes[0][kind],
                worth,
                1,
                0,
                0.0,
                row,
                1,
                0,
                1,
                1,
            )
            if leap is not None:
                landing = leap[0] * worth + leap[1] * after[0, t, reach + 1 :][:nodes]
                after[1, t, reach:-reach] = worth = dtbsv(
                    1, self._flying, landing, lower=1, trans=1
                )
                row += dgbmv(nodes, nodes, reach, reach, scale, routes[1][kind], worth, trans=1)
        return after

    def _segments(self) -> Iterator[tuple[slice, Array, Index]]:
        """Runs of steps, each with its own kinds' features and its steps' kinds."""
        features, kinds = self._evidence
        if self._evidence.shared:
            yield slice(0, len(kinds)), features, kinds
            return
        for first in range(0, len(kinds), SEGMENT):
            own = slice(first, first + SEGMENT)
            yield own, features[kinds[own]], np.arange(len(kinds[own]))

    def _kernels(self, features: Array) -> tuple[Array, list[list[Array]]]:
        """The terms by kind, term, diagonal and node; and each route's bands, as BLAS wants."""
        coefficients = self._chain.coefficients
        terms = features @ coefficients.reshape(len(coefficients), -1)
        np.exp(np.clip(terms, -LOG_RANGE, LOG_RANGE, out=terms), out=terms)
        terms = terms.reshape(len(terms), *coefficients.shape[1:])
        groups = [terms] if self._chain.leap is None else [terms[:, :1], terms[:, 1:]]
        kernels = (np.ascontiguousarray(group.sum(axis=1).swapaxes(1, 2)) for group in groups)
        return terms, [list(kernel.swapaxes(1, 2)) for kernel in kernels]

    def _derivative(self, before: Array, after: Array, kinds: Index) -> Array:
        """Of the log likelihood in each kind's kernel, shaped as one of its terms."""
        nodes, padded = before.shape[1], after.shape[1]
        if not self._evidence.shared:
            return (before[:, None] * sliding_window_view(after, nodes, axis=1))[:, None]
        pairs = np.empty((nodes, padded))
        band = sliding_window_view(pairs.ravel(), padded - nodes + 1)[:: padded + 1].T
        derivative = np.empty((len(self._evidence.features), 1, *band.shape))
        order, edges = np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds))
        for kind, steps in enumerate(np.split(order, edges[:-1])):
            np.matmul(before[steps].T, after[steps], out=pairs)
            derivative[kind] = band
        return derivative
