"""Telling holidays from lost rows in daily data, with no calendar of any exchange.

A step across a holiday is one trading day. A step across a lost row is a gap of two.
"""

import numpy as np

from jhmc.data.join import Joined
from jhmc.data.series import Rows, Times, label, listing
from jhmc.estimators.likelihood.records import Mask
from jhmc.model.statistics import Array

MAX_HOLIDAY = 2  # weekdays in a row, as at Easter
MAX_HOLIDAY_SHARE = 0.1  # of weekdays; no exchange closes on more
# Exchanges in America and Europe close on fewer. Those days are holidays however far the price
# moves across them, as that of oil does while other markets trade.
USUAL_HOLIDAY_SHARE = 0.05
HOLIDAY_VARIANCE = 0.3  # of a trading day's: what the news of a holiday may add to a step
EVIDENCE = 1.0  # the log likelihood ratio by which the moves must favour gaps
MEMORY = 40  # steps, from which the size of the next one's move is judged
DEGREES = 6  # of the t law of such moves, so that no jump decides


def holidays_or_gaps(
    joined: Joined, week: Mask, absent: Rows, causal: bool
) -> tuple[Mask, list[str]]:
    """Which steps are ordinary, from the number of weekdays `absent` in each, and notes on that.

    If `causal`, each step is judged by the rows before it, and otherwise by all the rows.
    """
    days = joined.price.timeline.times

    def without_a_row(times: Times) -> Times:
        weekday = np.is_busday(times, weekmask=week.tolist())
        return np.setdiff1d(times[(days[0] < times) & (times < days[-1]) & weekday], days)

    ordinary = absent <= MAX_HOLIDAY
    # A day with a price or a variance was no holiday.
    ordinary[np.searchsorted(days, without_a_row(joined.half_seen)) - 1] = False
    holidays = np.where(ordinary, absent, 0)
    # Entry k of each has the verdict of the first k steps.
    rows = np.arange(1, len(days) + 1)
    share = (_running_total(holidays) - MAX_HOLIDAY) / rows
    evidence = _running_total(_evidence_of_gaps(joined, absent, holidays > 0))
    too_many = share > MAX_HOLIDAY_SHARE
    too_large = (share > USUAL_HOLIDAY_SHARE) & (evidence > EVIDENCE)

    notes = []
    for verdicts, reason in (
        (too_many, "Too many weekdays are absent to be holidays"),
        (too_large, "The price moves too far across the absent weekdays for them to be holidays"),
    ):
        gaps = ordinary & (holidays > 0) & (verdicts[:-1] if causal else verdicts[-1])
        if gaps.any():
            ordinary &= ~gaps
            notes.append(f"{reason}, so {gaps.sum():,} such steps were taken as gaps.")

    empty = without_a_row(joined.empty)
    if len(closed := empty[ordinary[np.searchsorted(days, empty) - 1]]):
        notes.append(
            "A day with no value was taken as a holiday, so the step across it counts as one "
            f"day ({listing(map(label, closed), len(closed), most=1)})."
        )
    return ordinary, notes


def _running_total(values: Array | Rows) -> Array:
    return np.append(0.0, np.cumsum(values))


def _evidence_of_gaps(joined: Joined, absent: Rows, doubtful: Mask) -> Array:
    """For each doubtful step, the log likelihood ratio of its move as a gap's over a holiday's."""
    price = joined.price
    sizes = abs(np.diff(np.log(price.values) if price.source.kind == "price" else price.values))
    totals = _running_total(sizes[absent == 0])
    ends = np.cumsum(absent == 0)
    recent = (totals[ends] - totals[np.maximum(ends - MEMORY, 0)]) / MEMORY
    judged = doubtful & (ends >= MEMORY) & (recent > 0)
    # The t law's mean size is 0.92 times its scale.
    squares = (0.92 * sizes[judged] / recent[judged]) ** 2

    def log_density(variance: Array) -> Array:
        return -np.log(variance) / 2 - (DEGREES + 1) / 2 * np.log1p(squares / (DEGREES * variance))

    evidence, days = np.zeros(len(sizes)), absent[judged]
    evidence[judged] = log_density(1.0 + days) - log_density(1 + HOLIDAY_VARIANCE * days)
    return evidence
