"""A number with its standard error, rounded as its column is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import median

from jhmc.text import decimals
from jhmc.typeset.words import Symbol, Text

_MOST_PLACES = 8  # beyond these, an entry takes a power of ten
_TINY = 10.0**-_MOST_PLACES
_LARGEST = 1e6
_SMALL = 1e-3  # a column of numbers below this takes a power of ten in its heading
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")

Estimates = Sequence[tuple[float, float]]  # values of one kind and size, each with its error


@dataclass(frozen=True)
class Entry:
    value: str
    error: str = ""
    marks: Text = ""  # of footnotes
    padding: str = ""  # the decimals that it lacks beside others of its column, as in "000"


def places_for(groups: Sequence[Estimates]) -> int:
    """The decimals for a column of values and their errors, in groups that have a scale each.

    A typical error shows two digits, or one from 0.0034 on. The smallest shows one, unless it is
    far below the others of its group.
    """
    errors = [[e for _, e in group if _TINY <= e < math.inf] for group in groups]
    if not any(errors):  # four digits of the largest value
        largest = max((abs(x) for group in groups for x, _ in group if math.isfinite(x)), default=0)
        places = decimals(largest or 1) + 2
    else:
        typical = decimals(3 * median(chain(*errors)))
        least = (min(decimals(min(own)) - 1, decimals(median(own))) for own in errors if own)
        places = max(typical, *least)
    return min(max(places, 0), _MOST_PLACES)


def places_by_group(groups: Sequence[Estimates]) -> list[int]:
    """The decimals for each group of a column. Groups share them if they need about as many."""
    needed = [places_for([group]) for group in groups]
    places = list(needed)
    left = set(range(len(groups)))
    while left:
        most = max(needed[i] for i in left)
        alike = sorted(i for i in left if needed[i] >= most - 1)
        shared = places_for([groups[i] for i in alike])
        for i in alike:
            places[i] = shared
        left -= {*alike}
    return places


def common_power(numbers: Estimates) -> int:
    """The power of ten to take out of numbers that are all tiny, and otherwise 0."""
    sizes = [size for pair in numbers for size in map(abs, pair) if size < math.inf]
    largest = max(sizes, default=0)
    return math.floor(math.log10(largest)) if 0 < largest < _SMALL else 0


def times_ten(power: int) -> Text:
    """Such as " (×10⁻⁵)", to follow a heading. Nothing for the power 0."""
    factor = Symbol(f"×10{str(power).translate(_RAISED)}", rf"{{\times}}10^{{{power}}}")
    return (" (", factor, ")") if power else ""


def entry(
    value: float, error: float, places: int, marks: Text = "", exact: bool = False, widest: int = 0
) -> Entry:
    """What would round away altogether takes a power of ten, unless `places` is to be `exact`.

    `widest` is the most decimals in its column.
    """
    if not math.isfinite(value):
        return Entry("–" if math.isnan(value) else "∞" if value > 0 else "-∞", "", marks)
    error = error if 0 < error < math.inf else 0
    size, unit = max(abs(value), error), 10.0**-places
    if size >= _LARGEST or (0 < size < unit / 2 and not exact):
        return Entry(_power(value, 2), _power(error, 1) if error else "", marks)
    shown = f"{error:.{places}f}" if error > unit / 2 else f"<{unit:.{places}f}"
    padding = f"{0:.{widest}f}"[len(f"{0:.{places}f}") :]
    return Entry(f"{value:z.{places}f}", shown if error else "", marks, padding)


def _power(x: float, places: int) -> str:
    mantissa, exponent = f"{x:.{places}e}".split("e")
    return f"{mantissa}e{int(exponent)}"
