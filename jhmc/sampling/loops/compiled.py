"""The numba loop: the same functions, fused for one block of paths and cached on disk."""

import hashlib
import inspect
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from jhmc.model.statistics import Array
from jhmc.sampling import schemes
from jhmc.sampling.loops import terms
from jhmc.sampling.loops.terms import BLOCK, Coefficients, Streams, log_return, summands
from jhmc.sampling.schemes import SCHEMES, Scheme

for _function in (summands, log_return, *(scheme.step for scheme in SCHEMES.values())):
    # numpy's error model gives inf for 1/0, where Python's would stop the loop vectorising.
    register_jitable(error_model="numpy")(_function)

_building = threading.Lock()


def loop(
    scheme: Scheme,
    k: Coefficients,
    streams: list[Streams],
    state: Array,
    n: int,
    Y: Array | None,
    X: Array | None,
) -> None:
    with _building:
        kernel = _kernel(scheme.step, "sums" if Y is None else "prices")
    (block,) = streams
    kernel(*k, *block, state, n, Y, X)


@cache
def _kernel(step: Callable[..., Any], use: str) -> Callable[..., None]:
    # numba compiles a version for each pattern of None, and drops the branches that it rules out.
    def kernel(
        c: Any, d: Any, shape: float, w: Any, gamma: Any, b: Any, state: Any, n: int, Y: Any, X: Any
    ) -> None:
        z, g, normal_b = np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK)
        # A local array of known shape lets the compiler vectorise over the paths.
        s = np.empty((6, BLOCK))
        for row in range(6):
            for p in range(BLOCK):
                s[row, p] = state[row, p]
        roots = np.empty(BLOCK)
        for p in range(BLOCK):
            roots[p] = np.sqrt(s[0, p])
        for i in range(n):
            for p in range(BLOCK):
                z[p] = w.standard_normal()
            if gamma is not None:
                for p in range(BLOCK):
                    g[p] = gamma.standard_gamma(shape)
            if b is not None:
                for p in range(BLOCK):
                    normal_b[p] = b.standard_normal()
            for p in range(BLOCK):
                y, root = s[0, p], roots[p]
                y_next, roots[p], u = step(y, root, z[p], g[p], c)
                added = summands(y, y_next, u)
                for row in range(5):
                    s[row + 1, p] += added[row]
                s[0, p] = y_next
                if Y is not None:
                    Y[i, p], X[i, p] = y_next, log_return(y, root, u, normal_b[p], d)
        for row in range(6):
            for p in range(BLOCK):
                state[row, p] = s[row, p]

    # numba's cache watches this file alone, so the name carries the source of the others. It also
    # carries the use, so that workers compiling different versions never write to the same file.
    source = hashlib.sha256((inspect.getsource(schemes) + inspect.getsource(terms)).encode())
    kernel.__qualname__ = f"{step.__name__}_{use}_{source.hexdigest()[:12]}"
    return numba.njit(cache=True, nogil=True, error_model="numpy")(kernel)
