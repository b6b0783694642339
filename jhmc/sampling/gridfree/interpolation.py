"""Local polynomial interpolation on evenly spaced nodes.

It stands in for scipy's splines, which take longer to import than a table takes to build.
"""

import math

import numpy as np

from jhmc.model.statistics import Array

_POINTS = 6


def interpolate(values: Array, where: Array) -> Array:
    """Interpolate along the first axis, whose nodes span [0, 1].

    `where` has as many axes as `values`, and its later axes broadcast against theirs.
    """
    x = where * (len(values) - 1)
    first = np.clip(x.astype(np.intp) - (_POINTS // 2 - 1), 0, len(values) - _POINTS)
    offsets = [x - first - k for k in range(_POINTS)]
    shared = where.size == len(where)  # whole rows can be copied, which is much faster
    result = np.zeros(np.broadcast_shapes(where.shape, values.shape[1:]))
    for j in range(_POINTS):
        others = [k for k in range(_POINTS) if k != j]
        weight = math.prod(offsets[k] for k in others) / math.prod(j - k for k in others)
        nodes = values[first.ravel() + j] if shared else np.take_along_axis(values, first + j, 0)
        result += weight * nodes
    return result
