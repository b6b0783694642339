"""The time between observations as people say it: 5 minutes, and not 1/19656 of a year."""

import math

CALENDAR = "A year has 252 days of 6.5 hours"

_DAYS, _HOURS = 252, 252 * 6.5
# Each unit's name, its short name, and how many a year has. The first that fits is used.
_UNITS = (
    ("month", "mo", 12),
    ("week", "wk", 52),
    ("day", "d", _DAYS),
    ("hour", "h", _HOURS),
    ("minute", "min", _HOURS * 60),
    ("second", "s", _HOURS * 3600),
)
_LONGEST = 1 / 12  # a longer spacing reads well as a number
_MOST = 200  # of a unit; "975 seconds" is more likely an hour of some other calendar


def in_words(years: float, short: bool = False) -> str | None:
    """Such as "5 minutes" or "5 min", if the spacing is a whole number of one unit."""
    if not 0 < years <= _LONGEST * (1 + 1e-9):
        return None
    for unit, abbreviation, in_a_year in _UNITS:
        count = round(years * in_a_year)
        if count <= _MOST and math.isclose(years * in_a_year, count, rel_tol=1e-9):
            if short:
                return f"{count} {abbreviation}"
            return f"1 {unit}" if count == 1 else f"{count} {unit}s"
    return None


def needs_calendar(years: float) -> bool:
    """Whether its words depend on how long a trading day is."""
    return years < 1 / _DAYS and in_words(years) is not None
