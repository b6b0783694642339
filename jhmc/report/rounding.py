"""How the entries of a table are rounded: each column's power of ten, and each entry's decimals."""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

from jhmc.analysis.measures import MEASURES
from jhmc.analysis.summary import Row
from jhmc.typeset.numbers import Entry, common_power, entry, places_by_group
from jhmc.typeset.words import Text


class Rounding(NamedTuple):
    """Of some columns that are to be compared."""

    power: int  # of ten, which their heading states
    places: Mapping[Hashable, int]  # by `_kind`
    exact: bool = False  # as the user asked for, so that no entry takes a power of its own

    @classmethod
    def of(cls, rows: Iterable[Row], digits: int | None = None) -> "Rounding":
        kinds: dict[Hashable, list[Row]] = {}
        for row in rows:
            kinds.setdefault(_kind(row), []).append(row)
        if digits is not None:
            return cls(0, dict.fromkeys(kinds, digits), exact=True)
        # An entry that a few paths dominate may have any size, and must not decide for the others.
        groups = kinds.values()
        trusted = [own for own in groups if not own[0].dominated] or groups
        power = power_of([row for own in trusted for row in own])
        unit = 10.0**power
        scales = [[(row.value / unit, row.mcse / unit) for row in own] for own in groups]
        return cls(power, dict(zip(kinds, places_by_group(scales), strict=True)))

    def entry(self, row: Row, marks: Text) -> Entry:
        unit, places = 10.0**self.power, self.places[_kind(row)]
        widest = max(self.places.values())
        return entry(row.value / unit, row.mcse / unit, places, marks, self.exact, widest)


def power_of(rows: list[Row]) -> int:
    """A share of the paths is never scaled."""
    if any(MEASURES[row.measure].share for row in rows):
        return 0
    return common_power([(row.value, row.mcse) for row in rows])


def _kind(row: Row) -> Hashable:
    """Entries of one kind have about one size."""
    return row.parameter, row.measure, row.dominated
