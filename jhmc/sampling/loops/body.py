"""The functions that a loop calls in each step."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jhmc.sampling.arithmetic import Real
from jhmc.sampling.loops.martingale_terms import MartingaleTally
from jhmc.sampling.loops.terms import Tally
from jhmc.sampling.schemes import NextY

Constants = Any  # a named tuple of floats


class Body(NamedTuple):
    """It holds no numbers, so one compiled loop serves every model and step."""

    step: Callable[..., NextY]
    log_return: Callable[..., Real]
    tally: Tally
    innovation: Callable[..., Real]
    controls: MartingaleTally | None
    variance_jumps: bool


def after_jumps(y_next: Real, leap: Real) -> NextY:
    """Y and √Y, with what is left at a step's end of the variance's jumps within it."""
    y_next = y_next + leap
    return y_next, np.sqrt(y_next)
