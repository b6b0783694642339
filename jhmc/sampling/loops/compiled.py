"""The numba loop: the same functions, fused and vectorised over one block of paths."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from jhmc.compiling import Function, compiled
from jhmc.model.statistics import Array
from jhmc.sampling.loops import batched
from jhmc.sampling.loops.body import Body, after_jumps
from jhmc.sampling.loops.martingale_terms import OF_Y
from jhmc.sampling.loops.terms import BLOCK
from jhmc.sampling.streams import Variate, stream

_CHECKED_DRAWS = 30_000  # they reach the normal's tail, its rarest branch, 8 times


def source(variate: Variate, seed: int, blocks: range) -> Callable[[Array], None]:
    (block,) = blocks
    if not matches_numpy(variate):
        return batched.source(variate, seed, blocks)
    return _inline(variate, stream(seed, variate.role, block))


def draw(variate: Variate, seed: int, key: int, size: int) -> Array:
    """The first draws of one stream, as numpy gives them."""
    rng = stream(seed, variate.role, key)
    if not matches_numpy(variate):
        return getattr(rng, variate.law)(*variate.arguments, size=size)
    _inline(variate, rng)(out := np.empty((1, size)))
    return out[0]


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


def column(a: Any, i: int, p: int) -> tuple[float, ...]:
    """a[:, i, p], of at most six entries, padded with its last. A view would not vectorise."""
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
def loop(body: Body) -> Function:
    # The compiler takes all of these as constants, and drops the branches that they rule out.
    step, log_return, innovation = body.step, body.log_return, body.innovation
    terms, sums, prices = body.tally.terms, body.tally.sums, body.tally.prices
    variance_jumps, controlled = body.variance_jumps, body.controls is not None
    control_terms, control_sums = body.controls or OF_Y

    def steps(
        c: Any,
        d: Any,
        k: Any,
        state: Any,
        width: int,
        draws: Any,
        jumps: Any,
        start: int,
        stop: int,
        snapshots: Any,
        snapshot_rows: Any,
        every: int,
    ) -> None:
        # Rows at a known distance cannot overlap, which lets the compiler vectorise over paths.
        s = state.flat
        due, taken = (start // every + 1) * every, 0
        for i in range(start, stop):
            # `max` tells the compiler that no index counts from the end.
            ahead, within = max(i - start, 0), max(i % jumps.shape[1], 0)
            for p in range(width):
                root, y = s[p], s[BLOCK + p]
                drawn, jumped = column(draws, ahead, p), column(jumps, within, p)
                z, b = drawn[0], drawn[-1]
                y_next, root_next = step(y, root, drawn, c)
                x = log_return(y, root, y_next, z, b, d) + jumped[0] if prices else 0.0
                added = terms(y, root, y_next, z, x, jumped)
                for row in range(sums):
                    s[(2 + row) * BLOCK + p] += added[row]
                if controlled:
                    more = control_terms(root, innovation(y, y_next, z, k), b, k)
                    for row in range(control_sums):
                        s[(2 + sums + row) * BLOCK + p] += more[row]
                if variance_jumps:
                    y_next, root_next = after_jumps(y_next, jumped[-1])
                s[p], s[BLOCK + p] = root_next, y_next
            if i + 1 == due:
                for row in range(len(snapshot_rows)):
                    source, target = state[snapshot_rows[row]], snapshots[row, taken]
                    for p in range(width):
                        target[p] = source[p]
                due, taken = due + every, taken + 1

    parts: list[Function] = [step, log_return, terms, innovation, control_terms]
    variant = "_".join([*(f.__name__ for f in parts), f"{controlled:d}{variance_jumps:d}"])
    return compiled(steps, [*parts, after_jumps, column], variant)
