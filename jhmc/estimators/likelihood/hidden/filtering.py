"""One run of the filter through a series, a segment at a time so that memory stays small."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jhmc.estimators.likelihood.hidden.grid import Layout
from jhmc.estimators.likelihood.hidden.recursion import Passes
from jhmc.estimators.likelihood.records import Index
from jhmc.model.statistics import Array

FLOOR = -250.0  # of a kernel's logarithm, so that no return is impossible


class Segment(NamedTuple):
    steps: slice
    features: Array  # a row for each kind of step
    kinds: Index  # of each step
    order: Index  # the steps of kind b are order[edges[b]:edges[b + 1]]
    edges: Index


def make_segment(start: int, features: Array, kinds: Index) -> Segment:
    edges = np.append(0, np.cumsum(np.bincount(kinds)))
    steps = slice(start, start + len(kinds))
    return Segment(steps, features, kinds, np.argsort(kinds, kind="stable"), edges)


class Filtering:
    """Making one runs the forward pass. A kernel's terms are exp(features @ coefficients)."""

    def __init__(
        self,
        passes: Passes,
        segments: list[Segment],
        coefficients: Array,
        log_start: Array,
        layout: Layout,
    ) -> None:
        self._passes, self._segments, self._coefficients = passes, segments, coefficients
        self._shape = (2 * layout.reach + 1, layout.nodes)
        self._start, self._later = np.exp(log_start), np.ones(layout.nodes)
        n = segments[-1].steps.stop
        self.alpha, self.density = np.zeros((n + 1, layout.nodes + 2 * layout.reach)), np.empty(n)
        self.alpha[0, layout.reach : -layout.reach] = self._start
        for segment in segments:
            self._last = _, kernels = self._kernels(segment)
            passes.forward(
                kernels, segment.kinds, self._alpha(segment), self.density[segment.steps]
            )

    def backward(self) -> Iterator[tuple[Segment, Array, Array, Array, Array]]:
        """Each segment from the last, with its terms, kernels, alpha and beta. Only once."""
        for segment in reversed(self._segments):
            terms, kernels = self._last if segment is self._segments[-1] else self._kernels(segment)
            alpha = self._alpha(segment)
            beta = np.zeros_like(alpha[1:])
            self._passes.backward(
                kernels, segment.kinds, beta, self.density[segment.steps], self._later
            )
            yield segment, terms, kernels, alpha, beta

    @property
    def smoothed_start(self) -> Array:
        """The law of the first node given all the data, after `backward`."""
        return self._start * self._later

    def _alpha(self, segment: Segment) -> Array:
        return self.alpha[segment.steps.start : segment.steps.stop + 1]

    def _kernels(self, segment: Segment) -> tuple[Array, Array]:
        """By kind, term and entry; and their sum over the terms, by kind, diagonal and node."""
        terms = segment.features @ self._coefficients
        np.exp(np.maximum(terms, FLOOR, out=terms), out=terms)
        terms = terms.reshape(len(terms), -1, self._shape[0] * self._shape[1])
        kernels = sum(terms.swapaxes(0, 1)[1:], terms[:, 0])
        return terms, kernels.reshape(-1, *self._shape)
