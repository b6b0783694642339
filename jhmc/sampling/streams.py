"""Random streams, keyed by the seed, their role and a block of paths, and by nothing else."""

from enum import IntEnum

import numpy as np


class Role(IntEnum):
    W = 0  # drives Y
    B = 1  # the price's own Brownian motion
    JUMPS = 2
    CHI2 = 3  # the central χ² part of an exact transition


def stream(seed: int, role: Role, block: int) -> np.random.Generator:
    """SFC64, the fastest of numpy's bit generators. A spawn key of fixed length cannot collide."""
    key = np.random.SeedSequence(seed, spawn_key=(int(role), block))
    return np.random.Generator(np.random.SFC64(key))
