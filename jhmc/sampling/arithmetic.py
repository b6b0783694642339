"""The numbers that both loops work on, and e^x in plain arithmetic.

The C library's e^x would stop the compiled loop vectorising, and numpy's differs from it in the
last digit. This one gives both loops the same bits, to within a few units of the last place.
"""

import math
from typing import Any

import numpy as np

Real = Any  # a float, or an array of them

LEAST_Y = 1e-300  # Y is positive, but at a low Feller ratio it can underflow

_LOG_2 = math.log(2)
_PER_LOG_2 = 1 / _LOG_2
# Adding this rounds to a whole number k, and leaves the exponent of 2^k in the lowest bits.
_ROUNDER = 1.5 * 2**52 + 1023


def exp(x: Real) -> Real:
    """e^x, but never under e^−708, which is about the least normal float."""
    power, rest = split(x)
    return power * rest + power


def expm1(x: Real) -> Real:
    power, rest = split(x)
    return power * rest + (power - 1.0)


def split(x: Real) -> tuple[Real, Real]:
    """2^k and e^r − 1, where x = k·log 2 + r and |r| < 0.35."""
    x = np.minimum(np.maximum(x, -708.0), 710.0)
    rounded = x * _PER_LOG_2 + _ROUNDER
    power = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    r = x - (rounded - _ROUNDER) * _LOG_2
    # Padé's approximant of order 6 is e^r = (even + odd/2)/(even − odd/2).
    square = r * r
    even = ((square + 840.0) * square + 75600.0) * square + 665280.0
    odd = ((84.0 * square + 20160.0) * square + 665280.0) * r
    return power, odd / (even - 0.5 * odd)
