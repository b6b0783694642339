"""The numba loop: the same functions, fused and vectorised over one block of paths."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from jhmc.compiling import Function, compiled
from jhmc.model.statistics import Array
from jhmc.sampling.loops import batched
from jhmc.sampling.loops.terms import BLOCK, Tally
from jhmc.sampling.schemes import Recipe
from jhmc.sampling.streams import Variate, stream

_CHECKED_DRAWS = 30_000  # they reach the normal's tail, its rarest branch, 8 times


def source(variate: Variate, seed: int, blocks: range) -> Callable[[Array], None]:
    (block,) = blocks
    if not matches_numpy(variate):
        return batched.source(variate, seed, blocks)
    return _inline(variate, stream(seed, variate.role, block))


@cache
def matches_numpy(variate: Variate) -> bool:
    """Whether the inline draws are numpy's, whose algorithms and tables may change."""
    ours, rng = np.empty((1, _CHECKED_DRAWS)), stream(0, variate.role, 0)
    try:
        _inline(variate, rng)(ours)
    except (ImportError, KeyError):  # the tables have moved, or the law has no inline form
        return False
    return np.array_equal(ours, getattr(rng, variate.law)(*variate.arguments, size=ours.shape))


def _inline(variate: Variate, rng: np.random.Generator) -> Callable[[Array], None]:
    from jhmc.sampling.loops import variates

    words = rng.bit_generator.state["state"]["state"]  # a copy
    return partial(variates.filler(variate.law, *variate.arguments), words, variate.arguments)


def loop(recipe: Recipe, tally: Tally) -> Function:
    assert len(recipe.variates) <= 5, "lengthen `column`"
    return _kernel(recipe.step, recipe.log_return, tally)


def column(a: Any, i: int, p: int) -> tuple[float, ...]:
    """a[:, i, p], padded with its last entry. A view would stop the loop vectorising."""
    last = len(a) - 1
    return (
        a[0, i, p],
        a[min(1, last), i, p],
        a[min(2, last), i, p],
        a[min(3, last), i, p],
        a[min(4, last), i, p],
        a[last, i, p],
    )


@cache
def _kernel(step: Function, log_return: Function, tally: Tally) -> Function:
    terms, count, prices = tally.terms, tally.sums, tally.prices

    def steps(
        c: Any,
        d: Any,
        state: Any,
        width: int,
        draws: Any,
        jumps: Any,
        start: int,
        stop: int,
        seen: Any,
        every: int,
    ) -> None:
        # Rows at a known distance cannot overlap, which lets the compiler vectorise over paths.
        s = state.flat
        due = start // every + 1
        for i in range(start, stop):
            # `max` tells the compiler that no index counts from the end.
            ahead, within = max(i - start, 0), max(i % jumps.shape[1], 0)
            for p in range(width):
                root, y = s[p], s[BLOCK + p]
                drawn, jumped = column(draws, ahead, p), column(jumps, within, p)
                y_next, root_next = step(y, root, drawn, c)
                x = 0.0
                if prices:
                    x = log_return(y, root, y_next, drawn[0], drawn[-1], d) + jumped[0]
                added = terms(y, root, y_next, drawn[0], x, jumped)
                s[p], s[BLOCK + p] = root_next, y_next
                for row in range(count):
                    s[(row + 2) * BLOCK + p] += added[row]
            if i + 1 == due * every:
                first = width - seen.shape[1]
                for row in range(seen.shape[0]):
                    for p in range(seen.shape[1]):
                        seen[row, p, due] = state[row + 1, first + p]
                due += 1

    variant = f"{step.__name__}_{log_return.__name__}_{terms.__name__}"
    return compiled(steps, [step, log_return, terms, column], variant)
