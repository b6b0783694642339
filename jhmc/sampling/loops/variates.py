"""numpy's own draws, bit for bit, with the generator's four words held in registers.

numpy and numba call the bit generator through a pointer for each word, and branch on each normal's
sign. That costs more than all the rest of a step. Here each law is a function from the words of
SFC64 to a draw and the next words. The normal and the exponential are Marsaglia and Tsang's
ziggurats, on numpy's tables, and the gamma is their squeeze.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numba.np.random._constants import (
    fe_double,
    fi_double,
    ke_double,
    ki_double,
    we_double,
    wi_double,
    ziggurat_exp_r,
    ziggurat_nor_inv_r,
    ziggurat_nor_r,
)

from jhmc.compiling import Function, compiled

Words = tuple[Any, Any, Any, Any]
Draw = tuple[float, Words]

# A normal's lowest 8 bits choose its layer, and the next is its sign: so 512 layers, with signs.
_WIDTHS = np.concatenate([wi_double, -wi_double])
_CORES = np.tile(ki_double, 2).astype(np.int64)
_EXPONENTIAL_CORES = ke_double.astype(np.int64)
_ONE = np.uint64(1)


def word(words: Words) -> tuple[Any, Words]:
    """SFC64. The word is signed, so that it mixes with plain integers."""
    a, b, c, counter = words
    result = a + b + counter
    turned = (c << 24) | (c >> 40)
    return np.int64(result), (b ^ (b >> 11), c + (c << 3), turned + result, counter + _ONE)


def uniform(words: Words, arguments: Any) -> Draw:
    bits, words = word(words)
    return ((bits >> 11) & (2**53 - 1)) * 2.0**-53, words


def normal(words: Words, arguments: Any) -> Draw:
    while True:
        bits, words = word(words)
        layer, size = bits & 511, (bits >> 9) & (2**52 - 1)
        x = size * _WIDTHS[layer]
        if size < _CORES[layer]:
            return x, words
        layer &= 255
        if layer == 0:
            x, words = normal_tail(words)
            return -x if size & 256 else x, words
        u, words = uniform(words, ())
        low, high = fi_double[layer], fi_double[layer - 1]
        if (high - low) * u + low < math.exp(-0.5 * x * x):
            return x, words


def normal_tail(words: Words) -> Draw:
    while True:
        u, words = uniform(words, ())
        v, words = uniform(words, ())
        beyond = -ziggurat_nor_inv_r * math.log1p(-u)
        if -2 * math.log1p(-v) > beyond * beyond:
            return ziggurat_nor_r + beyond, words


def exponential(words: Words, arguments: Any) -> Draw:
    while True:
        bits, words = word(words)
        layer, size = (bits >> 3) & 255, (bits >> 11) & (2**53 - 1)
        x = size * we_double[layer]
        if size < _EXPONENTIAL_CORES[layer]:
            return x, words
        u, words = uniform(words, ())
        if layer == 0:
            return ziggurat_exp_r - math.log1p(-u), words
        low, high = fe_double[layer], fe_double[layer - 1]
        if (high - low) * u + low < math.exp(-x):
            return x, words


def gamma(words: Words, arguments: Any) -> Draw:
    """For a shape over 1."""
    d = arguments[0] - 1 / 3
    c, quartic, rounding = 1 / math.sqrt(9 * d), 1 / (108 * d), 1e-13 * d
    while True:
        x, words = normal(words, ())
        root = 1 + c * x
        if root <= 0:
            continue
        u, words = uniform(words, ())
        v, square = root * root * root, x * x
        # The last test's right side is at least −x⁴/(108·d·min(root, 1)). So the first test
        # accepts nothing that numpy's two would not, and it spares most of the logarithms.
        if (
            (1 - rounding - u) * min(root, 1.0) > quartic * square * square
            or u < 1 - 0.0331 * square * square
            or math.log(u) < 0.5 * x * x + d * (1 - v + math.log(v))
        ):
            return d * v, words


def small_gamma(words: Words, arguments: Any) -> Draw:
    """For a shape between 0 and 1."""
    shape = arguments[0]
    while True:
        base, words = uniform(words, ())
        bound, words = exponential(words, ())
        if base > 1 - shape:
            excess = -math.log((1 - base) / shape)
            base, bound = 1 - shape + shape * excess, bound + excess
        x = base ** (1 / shape)
        if x <= bound:
            return x, words


def zero(words: Words, arguments: Any) -> Draw:
    return 0.0, words


def filler(law: str, shape: float | None = None) -> Function:
    """fill(words, arguments, out) for a method of numpy's Generator. It advances the words."""
    if law == "standard_gamma" and shape is not None:
        return _filler(
            {0.0: zero, 1.0: exponential}.get(shape, gamma if shape > 1 else small_gamma)
        )
    laws = {"random": uniform, "standard_normal": normal, "standard_exponential": exponential}
    return _filler(laws[law])


@cache
def _filler(draw: Function) -> Function:
    def fill(stored: Any, arguments: Any, out: Any) -> None:
        words, flat = (stored[0], stored[1], stored[2], stored[3]), out.flat
        for i in range(out.size):
            flat[i], words = draw(words, arguments)
        stored[0], stored[1], stored[2], stored[3] = words

    return compiled(fill, [draw], draw.__name__, forceinline=True)
