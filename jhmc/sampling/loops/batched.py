"""The numpy loop, on many blocks of paths at once. Only Y goes one step at a time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from jhmc.model.statistics import Array
from jhmc.sampling.loops.body import Body, Constants, after_jumps
from jhmc.sampling.loops.terms import BLOCK
from jhmc.sampling.streams import Variate, stream

_TILE = 12_000  # steps times paths in one call: enough to hide the call, and still in cache


def source(variate: Variate, seed: int, blocks: range) -> Callable[[Array], None]:
    laws = [getattr(stream(seed, variate.role, block), variate.law) for block in blocks]

    def fill(out: Array) -> None:
        size = (len(out), BLOCK)
        np.concatenate([law(*variate.arguments, size=size) for law in laws], axis=1, out=out)

    return fill


def loop(body: Body) -> Callable[..., None]:
    tally, controls = body.tally, body.controls

    def steps(
        c: Constants,
        d: Constants,
        k: Constants,
        state: Array,
        width: int,
        draws: Array,
        jumps: Array,
        start: int,
        stop: int,
        snapshots: Array,
        snapshot_rows: NDArray[np.intp],
        every: int,
    ) -> None:
        moving, tile = state[:, :width], max(_TILE // width, 1)
        taken = 0
        for first in range(start, stop, tile):
            at, n = first - start, min(tile, stop - first)
            drawn = draws[:, at : at + n, :width]
            jumped = jumps[:, first % jumps.shape[1] :, :width][:, :n]
            roots, Y, y_next = _variances(body, c, moving, drawn, jumped[-1])
            y, root, z, b = Y[:-1], roots[:-1], drawn[0], drawn[-1]
            x = body.log_return(y, root, y_next, z, b, d) + jumped[0] if tally.prices else 0.0
            terms = tally.terms(y, root, y_next, z, x, jumped)
            if controls:
                terms += controls.terms(root, body.innovation(y, y_next, z, k), b, k)
            sums, added = moving[2:], np.empty((n, len(terms), width))
            for row, term in enumerate(terms):
                added[:, row] = term
            for i in range(n):  # in order, as the compiled loop adds them
                sums += added[i]
                if (first + i + 1) % every == 0:
                    moving[1] = Y[i + 1]
                    snapshots[:, taken, :width] = moving[snapshot_rows]
                    taken += 1
            moving[0], moving[1] = roots[-1], Y[-1]

    return steps


def _variances(
    body: Body, c: Constants, state: Array, drawn: Array, leaps: Array
) -> tuple[Array, Array, Array]:
    """√Y and Y at both ends of every step, and Y at each step's end before its jumps are added."""
    both = np.empty((2, drawn.shape[1] + 1, drawn.shape[2]))
    both[:, 0] = state[:2]
    before_jumps = np.empty(drawn.shape[1:]) if body.variance_jumps else both[1, 1:]
    roots, Y = both
    if drawn.shape[2] == 1:  # numpy is several times faster on numbers than on arrays of one
        roots, Y, drawn, leaps = roots[:, 0], Y[:, 0], drawn[..., 0], leaps[:, 0]
    y, root, step = Y[0], roots[0], body.step
    for i in range(drawn.shape[1]):
        y, root = step(y, root, drawn[:, i], c)
        if body.variance_jumps:
            before_jumps[i] = y
            y, root = after_jumps(y, leaps[i])
        Y[i + 1], roots[i + 1] = y, root
    return both[0], both[1], before_jumps
