"""The numpy loop: one step at a time, on many blocks of paths at once."""

from collections.abc import Callable

import numpy as np

from jhmc.model.statistics import Array
from jhmc.sampling.loops.terms import BLOCK, Tally
from jhmc.sampling.schemes import Recipe
from jhmc.sampling.streams import Variate, stream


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
        # numpy is several times faster on numbers than on arrays of one number.
        moving = slice(width) if width > 1 else 0
        kept = slice(width - seen.shape[1], width) if width > 1 else ()
        root, y, *sums = state[:, moving]
        for i in range(start, stop):
            drawn, jumped = draws[:, i - start, moving], jumps[:, i % jumps.shape[1], moving]
            y_next, root_next = recipe.step(y, root, drawn, c)
            x = 0.0
            if tally.prices:
                x = recipe.log_return(y, root, y_next, drawn[0], drawn[-1], d) + jumped[0]
            for row, term in enumerate(tally.terms(y, root, y_next, drawn[0], x, jumped)):
                sums[row] += term
            y, root = y_next, root_next
            if (i + 1) % every == 0:
                for into, value in zip(seen, (y, *sums), strict=False):
                    into[:, (i + 1) // every] = value[kept]
        for into, value in zip(state, (root, y, *sums), strict=True):
            into[moving] = value

    return steps
