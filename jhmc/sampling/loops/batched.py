"""The numpy loop: one step at a time, on many blocks of paths at once."""

from collections.abc import Iterable

import numpy as np

from jhmc.model.statistics import Array
from jhmc.sampling.loops.terms import BLOCK, Coefficients, Streams, log_return, summands
from jhmc.sampling.schemes import Scheme

_AHEAD = 32  # steps drawn in one call: enough to hide the call, few enough to stay in cache


def loop(
    scheme: Scheme,
    k: Coefficients,
    streams: list[Streams],
    state: Array,
    n: int,
    Y: Array | None,
    X: Array | None,
) -> None:
    y, *sums = state
    root = np.sqrt(y)
    for first in range(0, n, _AHEAD):
        size = (min(_AHEAD, n - first), BLOCK)
        z = _joined(s.w.standard_normal(size) for s in streams)
        g = _joined(s.gamma.standard_gamma(k.shape, size) for s in streams if s.gamma)
        b = _joined(s.b.standard_normal(size) for s in streams if s.b)
        for i in range(size[0]):
            y_next, root_next, u = scheme.step(y, root, z[i], g[i], k.c)
            for total, term in zip(sums, summands(y, y_next, u), strict=True):
                total += term
            if Y is not None and X is not None:
                Y[first + i], X[first + i] = y_next, log_return(y, root, u, b[i], k.d)
            y, root = y_next, root_next
    state[0] = y


def _joined(blocks: Iterable[Array]) -> Array:
    drawn = list(blocks)
    return np.concatenate(drawn, axis=1) if drawn else np.zeros(_AHEAD)
