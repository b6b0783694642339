"""The forward and backward passes of a hidden Markov model with banded kernels.

`kernels[b, d, i]` takes node i to node i + d − reach on a step of kind b, for a band of
2·reach + 1 diagonals. Row t of `alpha` is the filter's law before step t. Row t of `beta` is the
density of the data after step t, given the node at its end, over that of the data from step t
on, given those before. Rows have `reach` zeros at each end.

Each pass is written twice: as loops for numba, and on BLAS for the core install.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from jhmc import compiling
from jhmc.estimators.likelihood.records import Index
from jhmc.model.statistics import Array


class Passes(NamedTuple):
    # (kernels, kinds, alpha, density): from alpha[0], fills the other rows and the densities.
    forward: Callable[[Array, Index, Array, Array], None]
    # (kernels, kinds, beta, density, last): fills beta. `last` goes in as the density of later
    # data given the last node, and comes out as that of these too, given the first.
    backward: Callable[[Array, Index, Array, Array, Array], None]
    # (alpha, beta, order, edges, out): the log likelihood's derivative in each entry of the
    # kernels, where the steps of kind b are order[edges[b]:edges[b + 1]].
    derivative: Callable[[Array, Array, Index, Index, Array], None]


@cache
def passes(compiled: bool) -> Passes:
    if not compiled:
        return Passes(_forward_blas, _backward_blas, _derivative_blas)
    # fastmath lets the sums vectorise. Nothing in the loops tests for NaN or inf.
    loops = (_forward_loops, _backward_loops, _derivative_loops)
    return Passes(*(compiling.compiled(function, fastmath=True) for function in loops))


def _forward_loops(kernels: Array, kinds: Index, alpha: Array, density: Array) -> None:
    _, width, nodes = kernels.shape
    reach, flat = width // 2, kernels.reshape(len(kernels), -1)
    for t in range(len(kinds)):
        kernel, before, total = flat[kinds[t]], alpha[t], alpha[t + 1, reach:]
        stay, same = kernel[reach * nodes :], before[reach:]
        for j in range(nodes):
            total[j] = stay[j] * same[j]
        for d in range(1, reach + 1):
            # Where a slice runs into the next diagonal, it meets one of alpha's zeros.
            up, below = kernel[(reach + d) * nodes - d :], before[reach - d :]
            down, above = kernel[(reach - d) * nodes + d :], before[reach + d :]
            for j in range(nodes):
                total[j] += up[j] * below[j] + down[j] * above[j]
        mass = 0.0
        for j in range(nodes):
            mass += total[j]
        density[t], scale = mass, 1 / mass
        for j in range(nodes):
            total[j] *= scale


def _backward_loops(kernels: Array, kinds: Index, beta: Array, density: Array, last: Array) -> None:
    _, width, nodes = kernels.shape
    reach, flat = width // 2, kernels.reshape(len(kernels), -1)
    for t in range(len(kinds) - 1, -1, -1):
        kernel, after, scale = flat[kinds[t]], beta[t], 1 / density[t]
        stay, same = kernel[reach * nodes :], after[reach:]
        for i in range(nodes):
            same[i] = last[i] * scale
            last[i] = stay[i] * same[i]
        for d in range(1, reach + 1):
            up, above = kernel[(reach + d) * nodes :], after[reach + d :]
            down, below = kernel[(reach - d) * nodes :], after[reach - d :]
            for i in range(nodes):
                last[i] += up[i] * above[i] + down[i] * below[i]


def _derivative_loops(alpha: Array, beta: Array, order: Index, edges: Index, out: Array) -> None:
    _, width, nodes = out.shape
    reach = width // 2
    for kind in range(len(out)):
        sums, steps = out[kind], order[edges[kind] : edges[kind + 1]]
        sums[:] = 0
        # Four steps at once, since storing the sums takes longer than making them.
        for k in range(0, len(steps) - 3, 4):
            t0, t1, t2, t3 = steps[k], steps[k + 1], steps[k + 2], steps[k + 3]
            a0, a1, a2, a3 = (
                alpha[t0, reach:],
                alpha[t1, reach:],
                alpha[t2, reach:],
                alpha[t3, reach:],
            )
            for d in range(width):
                row, b0, b1, b2, b3 = (
                    sums[d],
                    beta[t0, d:],
                    beta[t1, d:],
                    beta[t2, d:],
                    beta[t3, d:],
                )
                for i in range(nodes):
                    row[i] += a0[i] * b0[i] + a1[i] * b1[i] + a2[i] * b2[i] + a3[i] * b3[i]
        for t in steps[len(steps) // 4 * 4 :]:
            a0 = alpha[t, reach:]
            for d in range(width):
                row, b0 = sums[d], beta[t, d:]
                for i in range(nodes):
                    row[i] += a0[i] * b0[i]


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


def _backward_blas(kernels: Array, kinds: Index, beta: Array, density: Array, last: Array) -> None:
    from scipy.linalg.blas import dgbmv

    nodes, reach = kernels.shape[2], kernels.shape[1] // 2
    rows, scales = [*beta[::-1, reach:-reach], last], [*(1 / density[::-1]).tolist(), 1.0]
    rows[0][:] = last * scales[0]
    steps = zip(_bands(kernels, kinds[::-1]), scales[1:], rows, rows[1:], strict=False)
    for band, scale, after, row in steps:
        # The last arguments say: write into `row`, and transpose. Keywords would be slower.
        dgbmv(nodes, nodes, reach, reach, scale, band, after, 1, 0, 0.0, row, 1, 0, 1, 1)


def _derivative_blas(alpha: Array, beta: Array, order: Index, edges: Index, out: Array) -> None:
    _, width, nodes = out.shape
    before = alpha[:, width // 2 : -(width // 2)]
    if len(out) == len(order):
        after = sliding_window_view(beta[order], nodes, axis=1)
        np.einsum("ti,tdi->tdi", before[order], after, out=out)
        return
    pairs = np.empty((nodes, beta.shape[1]))
    band = _band_of(pairs)
    for kind, steps in enumerate(np.split(order, edges[1:-1])):
        np.matmul(before[steps].T, beta[steps], out=pairs)
        out[kind] = band


def shares(alpha: Array, beta: Array, order: Index, edges: Index, part: Array) -> Array:
    """For each step, the probability given all data that it took this `part` of its kernel."""
    _, width, nodes = part.shape
    before = alpha[:, width // 2 : -(width // 2)]
    result, matrix = np.empty(len(order)), np.zeros((nodes, beta.shape[1]))
    band = _band_of(matrix)
    for kind, steps in enumerate(np.split(order, edges[1:-1])):
        band[:] = part[kind]
        result[steps] = np.vecdot(before[steps] @ matrix, beta[steps])
    return result


def _band_of(matrix: Array) -> Array:
    """A view whose entry (d, i) is matrix[i, i + d]."""
    nodes, padded = matrix.shape
    windows = sliding_window_view(matrix.ravel(), padded - nodes + 1, writeable=True)
    return windows[:: padded + 1].T
