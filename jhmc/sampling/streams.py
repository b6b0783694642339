"""Random streams, keyed by the seed, their role and a block of paths, and by nothing else."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from jhmc.model.parameters import Model
from jhmc.model.statistics import Array
from jhmc.sampling.arithmetic import LEAST_Y


class Role(IntEnum):
    W = 0  # drives Y
    B = 1  # the price's own Brownian motion
    JUMPS = 2
    CHI2 = 3  # the central χ² part of an exact transition
    START = 4  # a stationary Y_0
    NOISE = 5  # on observed prices; keyed by the path
    ESTIMATOR = 6  # for an estimator's own use
    EXPONENTIAL = 7  # these three are for schemes that need more than W and CHI2
    UNIFORM = 8
    OTHER_NORMAL = 9
    SMALL_JUMPS = 10  # the Brownian part of L
    VARIANCE_JUMPS = 11
    PAST_JUMPS = 12  # what the variance's jumps add to a stationary Y_0
    OBSERVER = 13  # for a user's observer; keyed by the path


class Variate(NamedTuple):
    """One draw for each path and step, from a stream of its own."""

    role: Role
    law: str  # a method of numpy's Generator
    arguments: tuple[float, ...] = ()


def stream(seed: int, role: Role, block: int) -> np.random.Generator:
    """SFC64, the fastest of numpy's bit generators. A spawn key of fixed length cannot collide."""
    key = np.random.SeedSequence(seed, spawn_key=(int(role), block))
    return np.random.Generator(np.random.SFC64(key))


def starts(model: Model, seed: int, blocks: range, size: int) -> Array | float:
    """Y_0: the model's own, or for each path of `blocks` a draw of the stationary gamma law."""
    if not isinstance(model.y0, str):
        return model.y0
    F = model.feller_ratio
    drawn = [stream(seed, Role.START, block).standard_gamma(F, size) for block in blocks]
    return np.maximum(np.concatenate(drawn) * (model.theta / F), LEAST_Y)


def paths_of(blocks: range, size: int) -> range:
    return range(blocks.start * size, blocks.stop * size)


def batches(paths: range, block: int, most: int) -> Iterator[tuple[range, slice]]:
    """Cover `paths` with whole blocks: each batch's blocks, and which of its paths are wanted.

    Where `most` paths are less than a block, that block comes several times.
    """
    start = paths.start
    while start < paths.stop:
        origin = start - start % block
        reach = origin + most - most % block if most >= block else min(start + most, origin + block)
        stop = min(reach, paths.stop)
        yield range(origin // block, -(-stop // block)), slice(start - origin, stop - origin)
        start = stop
