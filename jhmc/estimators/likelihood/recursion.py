"""The forward and backward passes of a hidden Markov model with banded kernels.

`kernels[b, d, i]` takes node i to node i + d − reach on a step of kind b, for a band of
2·reach + 1 diagonals. The rows of `alpha` and `beta` have `reach` zeros at each end. Row t belongs
to the start of step t. Each pass is written twice: for numba, and on BLAS for the core install.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from jhmc import compiling
from jhmc.estimators.likelihood.records import Index
from jhmc.model.statistics import Array


class Passes(NamedTuple):
    # From alpha[0], fills the other rows, each summing to 1, and each step's density.
    forward: Callable[[Array, Index, Array, Array], None]
    # From beta[-1], fills the other rows. Returns the log likelihood's derivative in `kernels`.
    backward: Callable[[Array, Index, Array, Array, Array], Array]


@cache
def passes(compiled: bool) -> Passes:
    if not compiled:
        return Passes(_forward_blas, _backward_blas)
    # fastmath lets the sums vectorise. Nothing in the loops tests for NaN or inf.
    loops = (_forward_loops, _backward_loops)
    return Passes(*(compiling.compiled(f, fastmath=True) for f in loops))


def _forward_loops(kernels: Array, kinds: Index, alpha: Array, density: Array) -> None:
    _, width, nodes = kernels.shape
    reach = width // 2
    flat, total = kernels.reshape(len(kernels), -1), np.zeros(nodes)
    for t in range(len(kinds)):
        kernel, before = flat[kinds[t]], alpha[t]
        total[:] = 0
        for d in range(width):
            # Unsigned indices spare the test for negative ones. Where one runs into the next
            # diagonal, it meets a zero of alpha's.
            entry, source = np.uint64(d * nodes + reach - d), np.uint64(2 * reach - d)
            for j in range(nodes):
                total[j] += kernel[entry + np.uint64(j)] * before[source + np.uint64(j)]
        mass = 0.0
        for j in range(nodes):
            mass += total[j]
        density[t], scale = mass, 1 / mass
        for j in range(nodes):
            alpha[t + 1, np.uint64(reach + j)] = total[j] * scale


def _backward_loops(
    kernels: Array, kinds: Index, alpha: Array, density: Array, beta: Array
) -> Array:
    _, width, nodes = kernels.shape
    reach = width // 2
    derivative, total, before = np.zeros_like(kernels), np.zeros(nodes), np.zeros(nodes)
    for t in range(len(kinds) - 1, -1, -1):
        kernel, sums, after = kernels[kinds[t]], derivative[kinds[t]], beta[t + 1]
        scale = 1 / density[t]
        for i in range(nodes):
            total[i], before[i] = 0, alpha[t, np.uint64(reach + i)] * scale
        for d in range(width):
            for i in range(nodes):
                later = after[np.uint64(i + d)]
                total[i] += kernel[d, i] * later
                sums[d, i] += before[i] * later
        for i in range(nodes):
            beta[t, np.uint64(reach + i)] = total[i] * scale
    return derivative


def _bands(kernels: Array, kinds: Index) -> list[Array]:
    """Each step's kernel, laid out as BLAS wants it."""
    bands = list(np.ascontiguousarray(kernels.transpose(0, 2, 1)).transpose(0, 2, 1))
    return [bands[kind] for kind in kinds.tolist()]


def _forward_blas(kernels: Array, kinds: Index, alpha: Array, density: Array) -> None:
    from scipy.linalg.blas import dasum, dgbmv

    nodes, reach = kernels.shape[2], kernels.shape[1] // 2
    law, mass, laws = alpha[0, reach:-reach], 1.0, []
    for band in _bands(kernels, kinds):
        law = dgbmv(nodes, nodes, reach, reach, 1 / mass, band, law)
        mass = dasum(law) or np.nan
        laws.append(law)
    unscaled = np.concatenate(laws).reshape(-1, nodes)
    density[:] = unscaled.sum(axis=1)
    np.divide(unscaled, density[:, None], out=alpha[1:, reach:-reach])


def _backward_blas(
    kernels: Array, kinds: Index, alpha: Array, density: Array, beta: Array
) -> Array:
    from scipy.linalg.blas import dgbmv

    nodes, reach = kernels.shape[2], kernels.shape[1] // 2
    rows, scales = list(beta[::-1, reach:-reach]), (1 / density[::-1]).tolist()
    for band, scale, after, row in zip(
        _bands(kernels, kinds[::-1]), scales, rows, rows[1:], strict=False
    ):
        # The last arguments say: write into `row`, and transpose. Keywords would cost a fifth.
        dgbmv(nodes, nodes, reach, reach, scale, band, after, 1, 0, 0.0, row, 1, 0, 1, 1)
    derivative = np.empty_like(kernels)
    for kind, _, before, after in _by_kind(kernels, kinds, alpha, density, beta):
        derivative[kind] = np.einsum("...ti,...tdi->...di", before, after)
    return derivative


def shares(part: Array, kinds: Index, alpha: Array, density: Array, beta: Array) -> Array:
    """For each step, the probability given all data that it took this `part` of its kernel."""
    result = np.empty(len(kinds))
    for kind, steps, before, after in _by_kind(part, kinds, alpha, density, beta):
        result[steps] = np.vecdot(before, np.einsum("...di,...tdi->...ti", part[kind], after))
    return result


def _by_kind(
    kernels: Array, kinds: Index, alpha: Array, density: Array, beta: Array
) -> Iterator[tuple[int | Index, Index, Array, Array]]:
    """Each kind with its steps, their scaled alpha and their beta along each diagonal.

    If no two steps are of a kind, all kinds come at once, along a new first axis.
    """
    nodes, reach = kernels.shape[2], kernels.shape[1] // 2
    order = np.argsort(kinds, kind="stable")
    before = alpha[order, reach:-reach] / density[order, None]
    after = sliding_window_view(beta[order + 1], nodes, axis=1)
    if len(kernels) == len(kinds):
        yield kinds[order], order[:, None], before[:, None], after[:, None]
        return
    edges = np.append(0, np.cumsum(np.bincount(kinds)))
    for kind in range(len(kernels)):
        own = slice(edges[kind], edges[kind + 1])
        yield kind, order[own], before[own], after[own]
