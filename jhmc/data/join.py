"""Checking each series, putting it oldest first, and keeping the times that all of them have."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jhmc.data.returns import compounded, with_start
from jhmc.data.series import Dropped, Reading, Series, Timeline, Times, label
from jhmc.errors import InputError
from jhmc.model.statistics import Array

_HOUR = np.timedelta64(1, "h")


@dataclass(frozen=True)
class Joined:
    """Series that are oldest first, with no NaN. Returns have become log prices."""

    price: Series
    variance: Series | None  # on the price's timeline
    realised: Series | None  # on its own, since a step may lack one
    dropped: list[Dropped]
    notes: list[str]
    empty: Times  # times of rows with no value
    half_seen: Times  # times with a price or a variance, but not both

    def take(self, keep: Any, reason: str) -> "Joined":
        return replace(
            self,
            price=self.price.take(keep),
            variance=self.variance and self.variance.take(keep),
            dropped=[*self.dropped, *self.price.dropped(~keep, reason)],
        )

    def realised_by_step(self) -> Array | None:
        """The sum of the readings within each step, and NaN where its last row has none."""
        if self.realised is None:
            return None
        ends, times = self.price.timeline.instants, self.realised.timeline.instants
        sums = np.bincount(np.searchsorted(ends, times), self.realised.values, len(ends))
        return np.where(_among(ends, times), sums[: len(ends)], np.nan)[1:]


def join(reading: Reading, trust: bool) -> Joined:
    given = [series for series in (reading.price, reading.variance) if series]
    if not _joinable(given[0], given[-1]):
        raise InputError(
            f"cannot join {given[0].source} with {given[1].source}: give both a column of dates, "
            "either of days or of times within the day"
        )
    same_rows = given[0].timeline is given[-1].timeline
    given = [_by_day(series) for series in given]
    if len({series.timeline.utc_offsets is None for series in given}) > 1:
        raise InputError(
            f"only one of {given[0].source} and {given[1].source} has a time zone; "
            "give it to both, or write both in one local time"
        )
    clean, dropped, notes, empty = [], [], [], []
    for series in given:
        source = series.source
        if source.holds_returns:
            series = with_start(series)
        _check_values(series, trust)
        absent = np.isnan(series.values)
        if absent.any():
            lacking = absent & np.isfinite(series.timeline.times)
            reason = f"with no value for {source.column!r}" if source.file else "with no value"
            dropped += series.dropped(lacking, reason)
            empty.append(series.timeline.instants[lacking])
            series = series.take(~absent)
        series, note = _oldest_first(series)
        notes += [note] if note and note not in notes else []
        clean.append(compounded(series) if source.holds_returns else series)

    price, other = clean[0], clean[-1]
    keys = [series.timeline.instants for series in clean]
    none = keys[0][:0]
    joined = Joined(price, None, None, dropped, notes, np.concatenate([none, *empty]), none)
    if len(clean) == 1:
        return joined
    same = np.array_equal(keys[0], keys[1])
    shared = [] if same else [_among(keys[0], keys[1]), _among(keys[1], keys[0])]
    if shared and not shared[0].any():
        spans = [
            f"{s.source} has {label(k[0])} to {label(k[-1])}"
            for s, k in zip(clean, keys, strict=True)
        ]
        raise InputError(f"no time has both values: {spans[0]}, and {spans[1]}; make them overlap")
    if other.source.kind == "realised variance":
        return replace(joined, realised=other)
    if same:
        return replace(joined, variance=other)
    if not same_rows:  # else they are already counted as empty
        dropped += price.dropped(~shared[0], "with no variance to match")
        dropped += other.dropped(~shared[1], "with no price to match")
    return replace(
        joined,
        price=price.take(shared[0]),
        variance=other.take(shared[1]),
        dropped=dropped,
        half_seen=np.concatenate([key[~keep] for key, keep in zip(keys, shared, strict=True)]),
    )


def _joinable(price: Series, variance: Series) -> bool:
    a, b = price.timeline, variance.timeline
    numbered = a.kind == "count" and not (a.column and b.column)
    return a is b or (a.kind == b.kind and not numbered and _intraday(a) == _intraday(b))


def _intraday(timeline: Timeline) -> bool:
    if timeline.kind != "dates":
        return False
    known = timeline.times[~np.isnat(timeline.times)]
    spacing = np.diff(np.unique(known[-2000:]))
    return bool(np.sum(spacing < np.timedelta64(20, "h")) > len(spacing) / 3)


def _by_day(series: Series) -> Series:
    """Daily closes are matched by the day, whatever hour each source stamps them with."""
    line = series.timeline
    if line.kind != "dates" or _intraday(line):
        return series
    hours = (line.times - line.times.astype("M8[D]")) / _HOUR
    # London's midnight in UTC falls on the day before for half of each year.
    times = line.times + _HOUR if (hours >= 23).any() and (hours < 1).any() else line.times
    return replace(series, timeline=replace(line, times=times.astype("M8[D]"), utc_offsets=None))


def _check_values(series: Series, trust: bool) -> None:
    source, values = series.source, series.values
    signed = source.kind == "log price" or source.holds_returns
    wrong = np.isinf(values)
    if not signed:  # in real data 0 stands for a missing value, but a simulated variance reaches it
        wrong |= values < 0 if trust and source.kind != "price" else values <= 0
    if wrong.any():
        first = wrong.argmax()
        remedy = "mend it or leave it empty"
        if source.kind == "price" and wrong.mean() > 0.1:
            log = source.option("--log", "log=True")
            remedy = f"for returns use {source.named_as('returns')}, and for log prices add {log}"
        problem = f"a {source.unit} cannot be {values[first]:g}; {remedy}"
        raise source.refusal(series.rows[first], problem)
    present = ~np.isnan(values)
    if (untimed := present & ~np.isfinite(series.timeline.times)).any():
        lack = "date" if series.timeline.kind == "dates" else f"{series.timeline.column!r}"
        raise source.refusal(series.rows[untimed.argmax()], f"no {lack}; add it or remove the row")
    if not present.any():
        remedy = "choose another column" if source.file else "give it some"
        if not signed and source.kind != "price":
            remedy += f", or {source.option('add --price-only', 'leave it out')}"
        raise InputError(f"{source} has no values; {remedy}")


def _oldest_first(series: Series) -> tuple[Series, str | None]:
    """With a note, if that changed anything."""
    source, key = series.source, series.timeline.instants
    rising = key[1:] > key[:-1]
    if rising.all():
        return series, None
    order = np.argsort(key, kind="stable")
    series, key = series.take(order), key[order]
    if (twice := key[1:] == key[:-1]).any():
        i = twice.argmax()
        raise source.refusal(
            series.rows[i + 1],
            f"{label(series.timeline.times[i])} is there twice, also at "
            f"{source.place(series.rows[i])}; keep one row for each date, of one asset",
        )
    found = "are out of order" if rising[source.holds_returns :].any() else "run newest first"
    return series, f"The rows of {source.file or source.column} {found}, so they were sorted."


def _among(times: Times, others: Times) -> Any:
    """np.isin for sorted arrays, without its sort."""
    return others[np.searchsorted(others, times).clip(max=len(others) - 1)] == times
