"""The numpy loop, on many blocks of paths at once. Only Y goes one step at a time."""

from collections.abc import Callable

import numpy as np

from jhmc.model.statistics import Array
from jhmc.sampling.loops.terms import BLOCK, Tally
from jhmc.sampling.schemes import Recipe
from jhmc.sampling.streams import Variate, stream

_TILE = 12_000  # steps times paths in one call: enough to hide the call, and still in cache


def source(variate: Variate, seed: int, blocks: range) -> Callable[[Array], None]:
    laws = [getattr(stream(seed, variate.role, block), variate.law) for block in blocks]

    def fill(out: Array) -> None:
        size = (len(out), BLOCK)
        np.concatenate([law(*variate.arguments, size=size) for law in laws], axis=1, out=out)

    return fill


def loop(recipe: Recipe, tally: Tally) -> Callable[..., None]:
    def steps(
        c: tuple[float, ...],
        d: tuple[float, ...],
        state: Array,
        width: int,
        draws: Array,
        jumps: Array,
        start: int,
        stop: int,
        seen: Array,
        every: int,
    ) -> None:
        moving, rows = state[:, :width], max(_TILE // width, 1)
        kept = moving[1 : 1 + len(seen), width - seen.shape[1] :]
        for first in range(start, stop, rows):
            at, n = first - start, min(rows, stop - first)
            drawn = draws[:, at : at + n, :width]
            jumped = jumps[:, first % jumps.shape[1] :, :width][:, :n]
            root, Y = _variances(recipe, c, moving, drawn)
            over = Y[:-1], root[:-1], Y[1:], drawn[0]
            x = recipe.log_return(*over, drawn[-1], d) + jumped[0] if tally.prices else 0.0
            sums, added = moving[2:], np.empty((n, tally.sums, width))
            for row, term in enumerate(tally.terms(*over, x, jumped)):
                added[:, row] = term
            for i in range(n):  # in order, as the compiled loop adds them
                sums += added[i]
                if (first + i + 1) % every == 0:
                    moving[1] = Y[i + 1]
                    seen[:, :, (first + i + 1) // every] = kept
            moving[0], moving[1] = root[-1], Y[-1]

    return steps


def _variances(recipe: Recipe, c: tuple[float, ...], state: Array, drawn: Array) -> Array:
    """√Y and Y, at both ends of every step."""
    both = np.empty((2, drawn.shape[1] + 1, drawn.shape[2]))
    both[:, 0] = state[:2]
    # numpy is several times faster on numbers than on arrays of one number.
    (roots, Y), drawn = (both[..., 0], drawn[..., 0]) if drawn.shape[2] == 1 else (both, drawn)
    y, root = Y[0], roots[0]
    for i in range(drawn.shape[1]):
        y, root = recipe.step(y, root, drawn[:, i], c)
        Y[i + 1], roots[i + 1] = y, root
    return both
