"""numpy's own draws, bit for bit, with the generator's four words held in registers.

numpy and numba call the bit generator through a pointer for each word, and branch on each normal's
sign. That costs more than all the rest of a step. Here each law is one try of a rejection method:
from the words of SFC64 it gives a value, the next words, and whether to keep the value. One that
is not kept is overwritten, which spares a branch that no processor could predict.

The normal and the exponential are Marsaglia and Tsang's ziggurats, on numpy's tables.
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
Try = tuple[float, Words, bool]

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


def uniform(words: Words, arguments: Any) -> Try:
    bits, words = word(words)
    return ((bits >> 11) & (2**53 - 1)) * 2.0**-53, words, True


def normal(words: Words, arguments: Any) -> Try:
    bits, words = word(words)
    layer, size = bits & 511, (bits >> 9) & (2**52 - 1)
    x = size * _WIDTHS[layer]
    if size < _CORES[layer]:
        return x, words, True
    layer &= 255
    if layer == 0:
        x, words = normal_tail(words)
        return -x if size & 256 else x, words, True
    u, words, _ = uniform(words, ())
    low, high = fi_double[layer], fi_double[layer - 1]
    return x, words, (high - low) * u + low < math.exp(-0.5 * x * x)


def normal_tail(words: Words) -> tuple[float, Words]:
    while True:
        u, words, _ = uniform(words, ())
        v, words, _ = uniform(words, ())
        beyond = -ziggurat_nor_inv_r * math.log1p(-u)
        if -2 * math.log1p(-v) > beyond * beyond:
            return ziggurat_nor_r + beyond, words


def exponential(words: Words, arguments: Any) -> Try:
    bits, words = word(words)
    layer, size = (bits >> 3) & 255, (bits >> 11) & (2**53 - 1)
    x = size * we_double[layer]
    if size < _EXPONENTIAL_CORES[layer]:
        return x, words, True
    u, words, _ = uniform(words, ())
    if layer == 0:
        return ziggurat_exp_r - math.log1p(-u), words, True
    low, high = fe_double[layer], fe_double[layer - 1]
    return x, words, (high - low) * u + low < math.exp(-x)


def gamma(words: Words, arguments: Any) -> Try:
    """For a shape over 1, by Marsaglia and Tsang's cubed normal."""
    d = arguments[0] - 1 / 3
    c, quartic, rounding = 1 / math.sqrt(9 * d), 1 / (108 * d), 1e-13 * d
    x, words, kept = normal(words, ())
    root = 1 + c * x
    if not kept or root <= 0:
        return 0.0, words, False
    u, words, _ = uniform(words, ())
    v, square = root * root * root, x * x
    # The last test's right side is at least −x⁴/(108·d·min(root, 1)). So this one accepts nothing
    # that numpy's two would not, and it spares most of the logarithms.
    if (1 - rounding - u) * min(root, 1.0) > quartic * square * square:
        return d * v, words, True
    squeezed = u < 1 - 0.0331 * square * square
    return d * v, words, squeezed | (math.log(u) < 0.5 * x * x + d * (1 - v + math.log(v)))


def small_gamma(words: Words, arguments: Any) -> Try:
    """For a shape between 0 and 1."""
    shape = arguments[0]
    base, words, _ = uniform(words, ())
    kept = False
    while not kept:
        bound, words, kept = exponential(words, ())
    if base > 1 - shape:
        excess = -math.log((1 - base) / shape)
        base, bound = 1 - shape + shape * excess, bound + excess
    x = base ** (1 / shape)
    return x, words, x <= bound


def zero(words: Words, arguments: Any) -> Try:
    return 0.0, words, True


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
        i = 0
        while i < out.size:
            flat[i], words, kept = draw(words, arguments)
            i += kept
        stored[0], stored[1], stored[2], stored[3] = words

    return compiled(fill, [draw], draw.__name__, forceinline=True)
