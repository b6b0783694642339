"""The forward and backward passes as compiled loops. `blas.py` does the same without numba.

Each step keeps to a window of blocks of nodes, outside which the law has no weight to speak of.
A row of nodes has `pad` zeros at each end. A table holds kernels by kind, route, diagonal and
node: there is one route, or a second for the terms that end in a leap.
"""

import math

import numpy as np

from jhmc import compiling
from jhmc.estimators.likelihood.filter.lanes import (
    any_above,
    bounded_exp,
    load,
    repeat,
    store,
    total,
    zeros,
)
from jhmc.estimators.likelihood.filter.records import BLOCK, LEAST_TERM, Chain, Evidence, Expected
from jhmc.estimators.likelihood.records import Index
from jhmc.model.statistics import Array

# Later steps can make much of a node that the filter thinks unlikely, so the first is far smaller.
NEGLIGIBLE_FILTERED, NEGLIGIBLE_SMOOTHED = 1e-16, 1e-9


class CompiledPasses:
    def __init__(self, evidence: Evidence, chain: Chain, keep: bool) -> None:
        _, _, width, nodes = chain.coefficients.shape
        steps, pad = len(evidence.kinds), BLOCK * math.ceil(width // 2 / BLOCK)
        routes, rows = 1 if chain.leap is None else 2, steps + 1 if keep else 2
        kernels = len(evidence.features) if evidence.shared else 1
        coefficients = _aligned(*chain.coefficients.shape)
        coefficients[:] = chain.coefficients
        self.density: Array = np.empty(steps)
        laws = _aligned(rows, nodes + 2 * pad)
        laws[0] = 0
        self.filtered: Array = laws[:, pad:-pad]
        self.filtered[0] = chain.start
        table = _aligned(kernels, routes, width, nodes)
        table[0] = 0
        self._arrays = (
            evidence.features,
            evidence.kinds,
            coefficients,
            np.zeros((3, nodes)) if chain.leap is None else chain.leap,
            table,
            _aligned(*coefficients.shape[1:]),  # the terms of the last kernel
            laws,
            _aligned(rows * (routes - 1), nodes),  # what was in flight at each node
            np.empty((steps + 1, 2), dtype=np.intp),  # the windows
            self.density,
        )
        compiling.compiled(_forward, (_tabulate, _sweep_up, zeros))(*self._arrays)

    def backward(self, values: Array, features: int) -> Expected:
        steps, (coefficients, leap, table) = len(self.density), self._arrays[2:5]
        derivative, sums = _aligned(*table.shape), _aligned(features, *coefficients.shape[1:])
        derivative[:] = sums[:] = 0
        expected = Expected(
            np.zeros(len(values)), sums, np.zeros_like(leap), np.empty(steps + 1), np.empty(steps)
        )
        helpers = (_tabulate, _collect, _sweep_down, zeros)
        compiling.compiled(_backward, helpers)(*self._arrays, values, derivative, *expected)
        return expected


def _aligned(*shape: int) -> Array:
    """An empty array whose blocks each fill one line of the cache."""
    size = math.prod(shape)
    spare = np.empty(size + BLOCK)
    first = -spare.ctypes.data // spare.itemsize % BLOCK
    return spare[first : first + size].reshape(shape)


def _forward(
    features: Array,
    kinds: Index,
    coefficients: Array,
    leap: Array,
    table: Array,
    terms: Array,
    laws: Array,
    flights: Array,
    windows: Index,
    density: Array,
) -> None:
    _, routes, width, nodes = table.shape
    rows, stride = laws.shape
    reach, pad, shared = width // 2, (stride - nodes) // 2, len(features) < len(kinds)
    if shared:
        for kind in range(len(features)):
            _tabulate(features, kind, coefficients, terms, table, kind, 0, nodes)
    arrived, negligible = np.zeros((routes, nodes)), repeat(NEGLIGIBLE_FILTERED)
    low, high, row = 0, nodes, 0
    for t in range(len(kinds)):
        windows[t, 0], windows[t, 1] = low, high
        slot = kinds[t] if shared else 0
        if not shared:
            _tabulate(features, kinds[t], coefficients, terms, table, 0, low, high)
        first, last = max(low - pad, 0), min(high + pad, nodes)
        for route in range(routes):
            kernel = (slot * routes + route) * width * nodes + reach
            law = row * stride + pad + reach
            for j in range(first, last, BLOCK):
                # Where a load runs into the next diagonal, it meets the law's zeros.
                mass = zeros()
                for d in range(width):
                    mass += load(table, kernel + j + d * (nodes - 1)) * load(laws, law + j - d)
                store(arrived, route * nodes + j, mass)
        if routes > 1:
            for j in range(last, nodes, BLOCK):
                store(arrived, j, zeros())
                store(arrived, nodes + j, zeros())
            last = nodes
            _sweep_up(leap, arrived, flights, row, first)

        mass = zeros()
        for j in range(first, last, BLOCK):
            mass += load(arrived, j)
        density[t] = total(mass)
        scale, least = repeat(1 / density[t]), negligible * repeat(density[t])
        low, high = first, last
        while low < high and not any_above(load(arrived, low), least):
            low += BLOCK
        while low < high and not any_above(load(arrived, high - BLOCK), least):
            high -= BLOCK
        row = row + 1 if row + 1 < rows else 0
        for j in range(0, stride, BLOCK):
            store(laws, row * stride + j, zeros())
        for j in range(low, high, BLOCK):
            store(laws, row * stride + pad + j, load(arrived, j) * scale)
    windows[-1, 0], windows[-1, 1] = low, high


def _backward(
    features: Array,
    kinds: Index,
    coefficients: Array,
    leap: Array,
    table: Array,
    terms: Array,
    laws: Array,
    flights: Array,
    windows: Index,
    density: Array,
    values: Array,
    derivative: Array,
    start: Array,
    sums: Array,
    leap_sums: Array,
    means: Array,
    first_term: Array,
) -> None:
    _, routes, width, nodes = table.shape
    stride = laws.shape[1]
    reach, pad, shared = width // 2, (stride - nodes) // 2, len(features) < len(kinds)
    # The density of the later steps given each node, over their density given the earlier steps.
    later, after = np.ones(nodes), np.zeros((routes, stride))
    low, high, negligible = windows[-1, 0], windows[-1, 1], repeat(NEGLIGIBLE_SMOOTHED)
    means[-1] = np.sum(laws[-1, pad:-pad] * values)
    for t in range(len(kinds) - 1, -1, -1):
        scale = repeat(1 / density[t])
        for j in range(0, routes * stride, BLOCK):
            store(after, j, zeros())
        for j in range(low, high, BLOCK):
            store(after, pad + j, load(later, j) * scale)
        if routes > 1:
            low = max(windows[t, 0] - pad, 0)
            _sweep_down(leap, after, flights, t, low, high, leap_sums)
        low, high = max(low - pad, windows[t, 0]), min(high + pad, windows[t, 1])

        slot, law = kinds[t] if shared else 0, t * stride + pad
        if not shared:
            _tabulate(features, kinds[t], coefficients, terms, table, 0, low, high)
        mean = zeros()
        for i in range(low, high, BLOCK):
            before, ahead = load(laws, law + i), zeros()
            for route in range(routes):
                entry = (slot * routes + route) * width * nodes + i
                for j in range(
                    route * stride + pad + i - reach, route * stride + pad + i + reach + 1
                ):
                    target = load(after, j)
                    ahead += load(table, entry) * target
                    earlier = load(derivative, entry) if shared else zeros()
                    store(derivative, entry, earlier + before * target)
                    entry += nodes
            store(later, i, ahead)
            mean += before * ahead * load(values, i)
        means[t] = total(mean)
        if not shared:
            first_term[t] = _collect(features, kinds[t], terms, derivative, 0, low, high, sums)
        while low < high and not any_above(load(laws, law + low) * load(later, low), negligible):
            low += BLOCK
        while low < high:
            if any_above(load(laws, law + high - BLOCK) * load(later, high - BLOCK), negligible):
                break
            high -= BLOCK
    for i in range(low, high):
        start[i] = laws[0, pad + i] * later[i]
    if shared:
        for kind in range(len(features)):
            _tabulate(features, kind, coefficients, terms, table, kind, 0, nodes)
            _collect(features, kind, terms, derivative, kind, 0, nodes, sums)


def _tabulate(
    features: Array,
    kind: int,
    coefficients: Array,
    terms: Array,
    table: Array,
    slot: int,
    low: int,
    high: int,
) -> None:
    """Work out one kind's `terms` and its kernel, from the nodes between `low` and `high`."""
    count, term_count, width, nodes = coefficients.shape
    routes, size = table.shape[1], width * nodes
    last = term_count * size - nodes
    for line in range(0, last + 1, 4 * nodes):
        # Four diagonals at once, since each exponential is one long chain of operations.
        b, c, d = min(line + nodes, last), min(line + 2 * nodes, last), min(line + 3 * nodes, last)
        for i in range(low, high, BLOCK):
            at_a, at_b = load(coefficients, line + i), load(coefficients, b + i)
            at_c, at_d = load(coefficients, c + i), load(coefficients, d + i)
            for f in range(1, count):
                feature, own = repeat(features[kind, f]), f * term_count * size + i
                at_a += feature * load(coefficients, own + line)
                at_b += feature * load(coefficients, own + b)
                at_c += feature * load(coefficients, own + c)
                at_d += feature * load(coefficients, own + d)
            store(terms, line + i, bounded_exp(at_a))
            store(terms, b + i, bounded_exp(at_b))
            store(terms, c + i, bounded_exp(at_c))
            store(terms, d + i, bounded_exp(at_d))
    for term in range(term_count):
        kernel = (slot * routes + min(term, routes - 1)) * size
        for i in range(low, high, BLOCK):
            for entry in range(i, size, nodes):
                value = load(terms, term * size + entry)
                if term >= routes:
                    value += load(table, kernel + entry)
                store(table, kernel + entry, value)


def _collect(
    features: Array,
    kind: int,
    terms: Array,
    derivative: Array,
    slot: int,
    low: int,
    high: int,
    sums: Array,
) -> float:
    """Move one kind's `derivative` into `sums`. Returns how many steps took the first term."""
    count, term_count, width, nodes = sums.shape
    routes, size, first = derivative.shape[1], width * nodes, zeros()
    floor, negligible = repeat(-LEAST_TERM), repeat(NEGLIGIBLE_SMOOTHED / 100)
    for term in range(term_count):
        kernel = (slot * routes + min(term, routes - 1)) * size
        for i in range(low, high, BLOCK):
            for entry in range(i, size, nodes):
                steps = (load(terms, term * size + entry) + floor) * load(
                    derivative, kernel + entry
                )
                if any_above(steps, negligible):
                    if term == 0:
                        first += steps
                    for f in range(count):
                        at = (f * term_count + term) * size + entry
                        store(sums, at, load(sums, at) + repeat(features[kind, f]) * steps)
    return total(first)


def _sweep_up(leap: Array, arrived: Array, flights: Array, row: int, first: int) -> None:
    """Let what `arrived` by the second route leap, and add it to the first."""
    flying = rising = passing = 0.0
    for i in range(first, leap.shape[1]):
        flying = flying * passing + arrived[1, i]
        flights[row, i] = flying
        arrived[0, i] += rising + flying * leap[0, i]
        rising, passing = flying * leap[1, i], leap[2, i]


def _sweep_down(
    leap: Array, after: Array, flights: Array, row: int, low: int, high: int, sums: Array
) -> None:
    """From the worth of landing on each node, in `after[0]`, to that of leaping from it."""
    pad, onward = (after.shape[1] - leap.shape[1]) // 2, 0.0
    for i in range(high - 1, low - 1, -1):
        landing = leap[0, i] * after[0, pad + i] + leap[1, i] * after[0, pad + i + 1]
        after[1, pad + i] = onward = landing + leap[2, i] * onward
    nodes, stride = leap.shape[1], after.shape[1]
    for i in range(low, high, BLOCK):
        flying = load(flights, row * nodes + i)
        for way, worth in enumerate((pad, pad + 1, stride + pad + 1)):
            store(
                sums, way * nodes + i, load(sums, way * nodes + i) + flying * load(after, worth + i)
            )
