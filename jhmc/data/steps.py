"""The length of a step in years, and which steps are ordinary ones."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jhmc.data.join import Joined, instants
from jhmc.data.series import Rows, Times
from jhmc.errors import InputError
from jhmc.estimators.likelihood.records import TRADING_DAYS

MIN_STEPS = 30
TOLERANCE = 0.3  # of a step: enough for months, rounded times and holiday weeks
MAX_HOLIDAY = 2  # weekdays in a row, as at Easter
MAX_HOLIDAY_SHARE = 0.1  # of weekdays; no exchange closes on more
PERIODS = {"week": (7, 52), "month": (30.4, 12), "quarter": (91.3, 4)}  # days; how many a year

_SECOND, _DAY = np.timedelta64(1, "s"), np.timedelta64(1, "D")


@dataclass(frozen=True)
class Steps:
    dt: float  # in years
    basis: str  # where dt comes from, in words
    ordinary: NDArray[np.bool_]
    clock: Rows | None = None
    breaks: int = 0  # steps that span a session's usual night, weekend or lunch
    gaps: Rows = field(default_factory=lambda: np.arange(0))  # other steps that are not ordinary
    notes: tuple[str, ...] = ()


def find_steps(joined: Joined, dt: float | None) -> Steps:
    """`dt` overrides the length of a step. The gaps still come from the times."""
    source, line = joined.price.source, joined.price.timeline
    option = source.option("--dt", "dt")
    if len(line.times) <= MIN_STEPS:
        raise InputError(
            f"{source}: only {len(line.times)} usable rows; give at least {MIN_STEPS + 1}, "
            "and years of them for useful estimates"
        )
    if line.kind == "dates":
        daily = line.times.dtype == "M8[D]"
        steps = _days(line.times, joined.half_seen) if daily else _sessions(joined)
    else:
        if dt is None and line.kind == "count":
            raise InputError(
                f"{source} has no dates; give the years between rows with {option}, "
                "such as 1/252 for trading days"
            )
        spacing = np.diff(line.times)
        ordinary = _near(spacing, _middle(spacing) if line.column else 1)
        step = float(f"{spacing[ordinary].mean():.12g}") if ordinary.any() else np.nan
        steps = Steps(step, f"from column {line.column!r}", ordinary)

    usable, total = int(steps.ordinary.sum()), len(steps.ordinary) - steps.breaks
    if usable < max(MIN_STEPS, total / 2):
        raise InputError(
            f"{source}: the rows are unevenly spaced, and only {usable} of {total} steps have "
            "the usual length; resample them to one regular step"
        )
    if steps.clock is None:
        steps = replace(steps, gaps=np.flatnonzero(~steps.ordinary))
    if dt is None:
        return steps
    if line.kind != "count" and not 2 / 3 < dt / steps.dt < 3 / 2:
        note = f"{option} is {dt:.4g} years, but the times give a step of {steps.dt:.4g}."
        steps = replace(steps, notes=(*steps.notes, note))
    return replace(steps, dt=dt, basis="as given")


def _middle(values: Any) -> float:
    """A median that is one of the values."""
    return float(np.sort(values)[(len(values) - 1) // 2])


def _near(spacing: Any, step: float) -> NDArray[np.bool_]:
    return abs(spacing - step) <= TOLERANCE * step


def _trading_week(days: Times) -> list[bool]:
    """Which days from Monday on are open: five at least, perhaps Sunday to Thursday, or all."""
    seen = np.bincount((days.astype(np.int64) + 3) % 7, minlength=7)
    busiest = np.argsort(-seen, kind="stable")[: max(5, int(np.sum(seen >= seen.max() / 2)))]
    return [day in busiest for day in range(7)]


def _days(days: Times, half_seen: Times) -> Steps:
    spacing = np.diff(days) / _DAY
    usual = _middle(spacing)
    if usual > 1:
        for name, (length, count) in PERIODS.items():
            if abs(usual / length - 1) < 0.1:
                return Steps(1 / count, f"one {name}, from the dates", _near(spacing, length))
        ordinary = _near(spacing, usual)
        mean = spacing[ordinary].mean()
        return Steps(mean / 365.25, f"{mean:.3g} calendar days, from the dates", ordinary)
    week = _trading_week(days)
    if all(week):
        return Steps(1 / 365, "one calendar day, from the dates", spacing == 1)

    skipped = np.busday_count(days[:-1] + _DAY, days[1:], weekmask=week)
    ordinary = skipped <= MAX_HOLIDAY
    notes: tuple[str, ...] = ()
    if skipped[ordinary].sum() > MAX_HOLIDAY_SHARE * len(days) + MAX_HOLIDAY:
        ordinary = skipped == 0
        notes = ("Too many weekdays are absent to be holidays, so each was taken as a gap.",)
    # A day with a price or a variance was no holiday.
    inside = half_seen[(days[0] < half_seen) & (half_seen < days[-1])]
    ordinary[np.searchsorted(days, inside[np.is_busday(inside, weekmask=week)]) - 1] = False
    return Steps(1 / TRADING_DAYS, "one trading day, from the dates", ordinary, notes=notes)


def _sessions(joined: Joined) -> Steps:
    """A session is a day's share of the year, split evenly among its ordinary steps."""
    line = joined.price.timeline
    spacing = np.diff(instants(line)) / _SECOND
    usual = _middle(spacing)
    usual = round(usual) if usual > 10 else usual  # stamps may be late by a moment
    ordinary = _near(spacing, usual)
    days = line.times.astype("M8[D]")
    since_midnight = (line.times - days)[:-1] / _SECOND
    # Rounds to the nearest step, with no tie for hourly rows on the half hour.
    clock = ((since_midnight - since_midnight.min()) / max(usual, 0.01) + 0.6).astype(np.intp)

    # Times of day that most sessions have: half days and stray rows do not change their number.
    seen = np.bincount(clock[ordinary], minlength=1)
    count = max(1, int(np.sum(seen > seen.max() / 2)))
    new_day = days[1:] != days[:-1]
    year = 365 if all(_trading_week(np.append(days[0], days[1:][new_day]))) else TRADING_DAYS
    # A pause is usual if most sessions have one at that time of day.
    paused = np.bincount(clock[~ordinary], minlength=clock.max() + 1)
    regular = (paused > max(1, seen.max() / 2))[clock] | new_day & (year == TRADING_DAYS)
    breaks = ~ordinary & regular & (spacing < (MAX_HOLIDAY + 4) * 86400)
    length = f"{usual / 60:g} min" if usual >= 60 else f"{usual:g} s"
    return Steps(
        1 / (year * count),
        f"{length}, {count} to a session of 1/{year} year",
        ordinary,
        clock,
        breaks=int(breaks.sum()),
        gaps=np.flatnonzero(~ordinary & ~breaks),
    )
