"""From arrays or pandas series to a series of prices and one of variances."""

from dataclasses import replace
from typing import Any

import numpy as np

from jhmc.data.days import by_day
from jhmc.data.series import Reading, Series, Source, Timeline
from jhmc.errors import InputError


def read_arrays(price: tuple[Any, Source], variance: tuple[Any, Source] | None = None) -> Reading:
    """Two dated series keep their own dates. Otherwise rows are matched by position."""
    series = [_series(*pair) for pair in (price, variance) if pair]
    timelines, notes = by_day([s.timeline for s in series], [str(s.source) for s in series])
    series = [replace(s, timeline=line) for s, line in zip(series, timelines, strict=True)]
    if variance is None:
        return Reading(series[0], None, notes=notes)
    first, second = series
    if first.timeline.kind == second.timeline.kind == "dates":
        return Reading(first, second, notes=notes)
    first, second = _padded(first, second), _padded(second, first)
    if len(first.values) != len(second.values):
        raise InputError(
            f"{first.source} has {len(first.values)} values and {second.source} has "
            f"{len(second.values)}; give arrays of one length, or two pandas series indexed by date"
        )
    indexes = [data.index for data, _ in (price, variance) if hasattr(data, "iloc")]
    shared = second.timeline if second.timeline.kind == "dates" else first.timeline
    if len(indexes) == 2 and shared.kind != "dates" and not indexes[0].equals(indexes[1]):
        raise InputError(
            f"{first.source} and {second.source} have different indexes; align them, or index "
            "both by date"
        )
    return Reading(replace(first, timeline=shared), replace(second, timeline=shared), notes=notes)


def _padded(series: Series, other: Series) -> Series:
    """n − 1 returns or realised variances belong to the steps between n prices or variances."""
    fits = series.source.per_step and not other.source.per_step
    if fits and series.timeline.kind == "count" and len(series.rows) == len(other.rows) - 1:
        values, rows = np.append(np.nan, series.values), np.append(0, series.rows)
        return Series(series.source, values, rows, other.timeline)
    return series


def _series(data: Any, source: Source) -> Series:
    from_pandas = hasattr(data, "iloc")
    try:
        if from_pandas:
            values = data.astype(float).to_numpy()
        else:
            values = np.ma.asarray(data, dtype=float).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{source} must hold numbers, with NaN for a missing one ({error}); "
            "for files, use estimate_files"
        ) from None
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"{source} has shape {values.shape}; give one value for each time")
    rows = np.arange(len(values))
    dates = _dates(data.index, source) if from_pandas and len(values) else None
    return Series(source, values, rows, dates or Timeline("count", rows.astype(float)))


def _dates(index: Any, source: Source) -> Timeline | None:
    if hasattr(index, "to_timestamp"):  # periods
        index = index.to_timestamp()
    if index.dtype.kind != "M" and index.inferred_type not in ("string", "date", "datetime"):
        return None
    from jhmc.data.reading.dates import read_dates  # imports pandas, which arrays do without

    def refuse(row: int, problem: str) -> InputError:
        cause = problem.split(";")[0]
        return source.refusal(row, f"{cause}; convert the index with pandas.to_datetime")

    return read_dates(index.to_series(), None, None, refuse)
