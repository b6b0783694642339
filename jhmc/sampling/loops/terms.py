"""What a step adds to a path's sums, whatever the scheme. Both loops call these.

Each function takes Y and √Y at the step's start, Y at its end, the normal z that drove it, its log
return x, and its jumps: their part in x, ΔL and ΣJ.
"""

from collections.abc import Callable
from typing import NamedTuple

from jhmc.sampling.arithmetic import Real, expm1

BLOCK = 80  # paths that share their streams; changing it changes every path

Terms = tuple[Real, ...]


class Tally(NamedTuple):
    """What a walk sums."""

    terms: Callable[[Real, Real, Real, Real, Real, Real], Terms]
    sums: int  # one for each term
    jump_layers: int  # it reads the first so many of the jumps

    @property
    def prices(self) -> bool:
        return self.jump_layers > 0


def brownian(y: Real, root: Real, y_next: Real, z: Real, x: Real, jumps: Real) -> Terms:
    """Section 6's terms of I1/h, I2/h, I3, ∫√Y dW/√h and ∫dW/√Y/√h."""
    return five_terms(y, y_next, root * z)


def prices(y: Real, root: Real, y_next: Real, z: Real, x: Real, jumps: Real) -> Terms:
    """Section 6's terms of I1/h, I2/h, I3, I4 and I5."""
    return five_terms(y, y_next, expm1(x) - jumps[1])


def five_terms(y: Real, y_next: Real, gain: Real) -> Terms:
    inverse = 1.0 / y
    return y, inverse, (y_next - y) * inverse, gain, gain * inverse


def log_price(y: Real, root: Real, y_next: Real, z: Real, x: Real, jumps: Real) -> Terms:
    """The log return, and the two ends of Y, whose sums give the integrated variance."""
    return x, y, y_next


def whole_path(y: Real, root: Real, y_next: Real, z: Real, x: Real, jumps: Real) -> Terms:
    """Those of `log_price`, and then ΔL and ΣJ."""
    return x, y, y_next, jumps[1], jumps[2]


BROWNIAN = Tally(brownian, sums=5, jump_layers=0)
PRICES = Tally(prices, sums=5, jump_layers=2)
LOG_PRICE = Tally(log_price, sums=3, jump_layers=1)
WHOLE_PATH = Tally(whole_path, sums=5, jump_layers=3)
