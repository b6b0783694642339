"""A law's jumps, laid over the steps of a batch of paths."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from jhmc.model.statistics import Array
from jhmc.sampling.grid import Grid, Tick
from jhmc.sampling.loops.terms import BLOCK
from jhmc.sampling.streams import Role, stream
from jhmc.sampling.variance_jumps import Leaps, leaps

SLAB = 512  # steps whose jumps are drawn together; changing it changes every jump
_JUMPS_AT_ONCE = 500_000


class Arrivals(NamedTuple):
    """Some jumps of one block of paths in one slab."""

    first_step: int  # of the slab
    first_path: int  # of the block
    cells: Any  # each jump's step in the slab times BLOCK, plus its path in the block
    drawn: Array  # the sizes as the law gave them
    sizes: Array  # J, which includes slope·ξ
    leaps: Leaps | None  # where the variance jumps too


Listener = Callable[[Arrivals], None]


def slabs(
    grid: Grid,
    blocks: range,
    layers: int,
    normals: Callable[[], Callable[[Array], None]],
    listeners: Sequence[Listener],
    tick: Tick,
) -> Iterator[Array]:
    """Slab after slab, each in the memory of the last, with the shape (layers, SLAB, paths).

    The layers are the first so many of: what the jumps add to the log return, ΔL, and ΣJ. The drift
    and the Brownian part of L are in the first two. Where the variance jumps, a last layer has what
    is added to Y at the step's end. The listeners hear of every jump.
    """
    law, h, paths = grid.jumps, grid.dt, len(blocks) * BLOCK
    assert law is not None
    drift, variance = law.drift() * h, law.brownian_variance() * h
    calm = [drift - variance / 2, drift, 0.0][:layers]  # the log price has Itô's term
    if grid.variance_jumps:
        calm.append(0.0)
    fill_normals = normals() if variance else None
    slab = np.empty((len(calm), SLAB, paths))
    flat = list(slab.reshape(len(calm), -1))
    # Where jumps are rare, it is quicker to wipe each than the whole slab.
    rare = law.rate() * h < 0.05 and not variance
    hit: list[Any] = []
    for all_arrivals in _arrivals(grid, blocks, tick):
        for layer, level in zip(flat, calm, strict=True):
            for cells in hit or [slice(None)]:
                layer[cells] = level
        if fill_normals:
            noise = np.empty((SLAB, paths))
            fill_normals(noise)
            noise *= variance**0.5
            slab[: min(layers, 2)] += noise
        hit = []
        for arrivals in all_arrivals:
            cells, sizes = arrivals.cells, arrivals.sizes
            if len(blocks) > 1:
                column = arrivals.first_path - blocks.start * BLOCK
                cells = cells + cells // BLOCK * (paths - BLOCK) + column
            for which, layer in enumerate(flat[:layers]):
                np.add.at(layer, cells, np.expm1(sizes) if which == 1 else sizes)
            if arrivals.leaps:
                np.add.at(flat[0], cells, arrivals.leaps.log_return)
                np.add.at(flat[-1], cells, arrivals.leaps.variance)
            if rare:
                hit.append(cells)
            if cells.size:
                for listener in listeners:
                    listener(arrivals)
        yield slab


def _arrivals(grid: Grid, blocks: range, tick: Tick) -> Iterator[Iterator[Arrivals]]:
    """For each slab in turn, its jumps, in pieces that are small enough to hold."""
    law, of_variance, duration = grid.jumps, grid.variance_jumps, SLAB * BLOCK * grid.dt
    assert law is not None
    parts = int(law.rate() * duration / _JUMPS_AT_ONCE) + 1
    roles = [Role.JUMPS, Role.VARIANCE_JUMPS] if of_variance else [Role.JUMPS]
    streams = [[stream(grid.seed, role, block) for role in roles] for block in blocks]

    def of_slab(first_step: int) -> Iterator[Arrivals]:
        for block, rngs in zip(blocks, streams, strict=True):
            for _ in range(parts):
                tick()
                sizes = drawn = np.asarray(law.draw(rngs[0], duration / parts))
                # Given their number, jumps fall uniformly over the steps and paths.
                cells = rngs[0].integers(SLAB * BLOCK, size=drawn.size)
                rises = None
                if of_variance:
                    rises = leaps(rngs[1], grid.model, of_variance.mean, grid.dt, drawn.size)
                    sizes = drawn + of_variance.slope * rises.size
                yield Arrivals(first_step, block * BLOCK, cells, drawn, sizes, rises)

    return map(of_slab, count(step=SLAB))
