"""A number with its standard error, rounded as its column is."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from jhmc.text import decimals
from jhmc.typeset.words import Text

MOST_PLACES = 8  # beyond these, an entry takes a power of ten
_LARGEST = 1e6


@dataclass(frozen=True)
class Entry:
    value: str
    error: str = ""
    marks: Text = ""  # of footnotes


def places_for(numbers: Iterable[tuple[float, float]]) -> int:
    """The decimals for a column of values and their errors.

    The smallest error shows a digit. A typical one shows two, unless one is enough (from 0.0034).
    """
    pairs = [(value, error) for value, error in numbers if math.isfinite(value)]
    errors = [error for _, error in pairs if 10.0**-MOST_PLACES <= error < math.inf]
    if not errors:  # four digits of the largest value
        largest = max((abs(value) for value, _ in pairs), default=0)
        return min(max(decimals(largest or 1) + 2, 0), MOST_PLACES)
    typical = decimals(3 * statistics.median(errors))
    return min(max(decimals(min(errors)) - 1, typical, 0), MOST_PLACES)


def entry(value: float, error: float, places: int, marks: Text = "", exact: bool = False) -> Entry:
    """With `exact`, a tiny number rounds to 0 as any other would."""
    if not math.isfinite(value):
        return Entry("–" if math.isnan(value) else "∞" if value > 0 else "-∞", "", marks)
    error = error if 0 < error < math.inf else 0
    size = max(abs(value), error)
    if size >= _LARGEST or (0 < size < 10.0**-places / 2 and not exact):
        return Entry(_power(value, 2), _power(error, 1) if error else "", marks)
    return Entry(f"{value:z.{places}f}", f"{error:.{places}f}" if error else "", marks)


def _power(x: float, places: int) -> str:
    mantissa, exponent = f"{x:.{places}e}".split("e")
    return f"{mantissa}e{int(exponent)}"
