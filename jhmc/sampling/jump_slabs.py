"""A law's jumps, laid over the steps of a batch of paths."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from jhmc.model.jumps import JumpLaw
from jhmc.model.statistics import Array
from jhmc.sampling.loops.terms import BLOCK

SLAB = 512  # steps whose jumps are drawn together; changing it changes every jump
_JUMPS_AT_ONCE = 500_000


def slabs(
    law: JumpLaw,
    h: float,
    layers: int,
    rngs: list[np.random.Generator],
    normals: Callable[[], Callable[[Array], None]],
    tick: Callable[[], None],
) -> Iterator[Array]:
    """Slab after slab, each in the memory of the last, with the shape (layers, SLAB, paths).

    The layers are the first so many of: what L adds to the log return, ΔL, and ΣJ. The drift and
    the Brownian part of L are in the first two. `rngs` are the blocks' streams of jumps.
    """
    paths, duration = len(rngs) * BLOCK, SLAB * BLOCK * h
    parts = int(law.rate() * duration / _JUMPS_AT_ONCE) + 1
    drift, variance = law.drift() * h, law.brownian_variance() * h
    calm = [drift - variance / 2, drift, 0.0][:layers]  # the log price has Itô's term
    fill_normals = normals() if variance else None
    slab = np.empty((layers, SLAB, paths))
    flat = list(slab.reshape(layers, -1))
    # Where jumps are rare, it is quicker to wipe each than the whole slab.
    rare = law.rate() * h < 0.05 and not variance
    hit: list[Any] = []
    while True:
        for layer, level in zip(flat, calm, strict=True):
            for cells in hit or [slice(None)]:
                layer[cells] = level
        if fill_normals:
            noise = np.empty((SLAB, paths))
            fill_normals(noise)
            noise *= variance**0.5
            slab[:2] += noise
        hit = []
        for index, rng in enumerate(rngs):
            for _ in range(parts):
                tick()
                sizes = law.draw(rng, duration / parts)
                # Given their number, jumps fall uniformly over the steps and paths.
                cells = rng.integers(SLAB * BLOCK, size=sizes.size)
                if len(rngs) > 1:
                    cells += cells // BLOCK * (paths - BLOCK) + index * BLOCK
                for which, layer in enumerate(flat):
                    np.add.at(layer, cells, np.expm1(sizes) if which == 1 else sizes)
                if rare:
                    hit.append(cells)
        yield slab
