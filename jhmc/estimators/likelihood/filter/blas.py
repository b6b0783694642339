"""The forward and backward passes on BLAS, for an install without numba."""

from collections.abc import Iterator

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


class BlasPasses:
    def __init__(self, evidence: Evidence, chain: Chain, keep: bool) -> None:
        self._evidence, self._chain = evidence, chain
        _, _, width, nodes = chain.coefficients.shape
        # BLAS wants at least as many rows as diagonals, so each law has zeros added.
        self._size, self._reach = max(nodes, width), width // 2
        shape = (self._size, nodes, self._reach, self._reach)
        if chain.leap is not None:
            self._flying = np.asfortranarray([np.ones(nodes), -chain.leap[2]])
        law, mass, laws, self._flights = chain.start, 1.0, [chain.start], []
        for _, features, kinds in self._segments():
            _, routes = self._last = self._kernels(features)
            for kind in kinds.tolist():
                before, law = law, dgbmv(*shape, 1 / mass, routes[0][kind], law)[:nodes]
                if chain.leap is not None:
                    leaping = dgbmv(*shape, 1 / mass, routes[1][kind], before)[:nodes]
                    self._flights.append(flight := dtbsv(1, self._flying, leaping, lower=1))
                    law += chain.leap[0] * flight
                    law[1:] += (chain.leap[1] * flight)[:-1]
                mass = dasum(law) or np.nan
                laws.append(law)
        self.filtered = np.concatenate(laws).reshape(-1, nodes)
        self.density = self.filtered[1:].sum(axis=1)
        self.filtered[1:] /= self.density[:, None]

    def backward(self, values: Array, features: int) -> Expected:
        leap, reach, (steps, nodes) = self._chain.leap, self._reach, self.filtered[1:].shape
        sums = np.zeros((features, *self._chain.coefficients.shape[1:]))
        leap_sums, means, first_term = np.zeros((3, nodes)), np.empty(steps + 1), np.empty(steps)
        shape, later = (self._size, nodes, reach, reach), np.ones(nodes)
        for own, rows, kinds in reversed(list(self._segments())):
            terms, routes = self._last if own.stop >= steps else self._kernels(rows)
            # The density of the later steps given a step's last node, over that of this step and
            # the later ones given the earlier: by route, step and node, with zeros at each end.
            after = np.zeros((len(routes), len(kinds), self._size + 2 * reach))
            scales, direct = (1 / self.density[own]).tolist(), list(after[0, :, reach:])
            for t, kind in reversed(list(enumerate(kinds.tolist()))):
                np.multiply(later, scales[t], out=(worth := direct[t])[:nodes])
                later = dgbmv(*shape, 1.0, routes[0][kind], worth, trans=1)
                if leap is not None:
                    landing = leap[0] * worth[:nodes] + leap[1] * worth[1 : nodes + 1]
                    leaping = after[1, t, reach:]
                    leaping[:nodes] = dtbsv(1, self._flying, landing, lower=1, trans=1)
                    later += dgbmv(*shape, 1.0, routes[1][kind], leaping, trans=1)
            after, before = after[..., : nodes + 2 * reach], self.filtered[:-1][own]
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
            sums += np.tensordot(rows[:, :features], terms, (0, 0))
            first_term[own] = terms[:, 0].sum(axis=(1, 2))[kinds]
        start = self._chain.start * later
        means[0] = start @ values
        return Expected(start, sums, leap_sums, means, first_term)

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
        terms = np.tensordot(features, self._chain.coefficients, 1)
        np.exp(np.clip(terms, -LOG_RANGE, LOG_RANGE, out=terms), out=terms)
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
