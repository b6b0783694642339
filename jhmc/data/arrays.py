"""From arrays or pandas series to a series of prices and one of variances."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jhmc.data.series import Series, Source, Timeline, Unit
from jhmc.errors import InputError


def read_arrays(
    price: ArrayLike, price_unit: Unit, variance: ArrayLike | None, unit: Unit
) -> tuple[Series, Series | None]:
    """Two dated series keep their own dates. Otherwise rows are matched by position."""
    first = _series(price, Source(None, "price", price_unit))
    if variance is None:
        return first, None
    second = _series(variance, Source(None, unit.split()[0], unit))
    if first.timeline.kind == second.timeline.kind == "dates":
        return first, second
    if len(first.values) != len(second.values):
        raise InputError(
            f"price has {len(first.values)} values and {second.source} has {len(second.values)}; "
            "give arrays of one length, or two pandas series indexed by date"
        )
    indexes: list[Any] = [d.index for d in (price, variance) if hasattr(d, "iloc")]  # type: ignore[union-attr]
    shared = second.timeline if second.timeline.kind == "dates" else first.timeline
    if len(indexes) == 2 and shared.kind != "dates" and not indexes[0].equals(indexes[1]):
        raise InputError(
            f"price and {second.source} have different indexes; align them, or index both by date"
        )
    return replace(first, timeline=shared), replace(second, timeline=shared)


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
    if index.dtype.kind == "M":
        local = index.tz_localize(None).to_numpy("M8[us]")
        utc = None if index.tz is None else index.tz_convert(None).to_numpy("M8[us]")
        return Timeline("dates", local, None if utc is None else local - utc)
    if index.inferred_type not in ("string", "date", "datetime"):
        return None
    from jhmc.data.dates import read_dates  # imports pandas, which arrays do without

    def refuse(row: int, problem: str) -> InputError:
        cause = problem.split(";")[0]
        return source.refusal(row, f"{cause}; convert the index with pandas.to_datetime")

    return read_dates(index.to_series().astype(object), None, None, refuse)
