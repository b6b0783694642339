"""The steps that the user leaves out, such as those of a share's splits."""

from collections.abc import Iterable
from datetime import date, datetime

import numpy as np

from jhmc.data.series import Series, Timeline, label, moment
from jhmc.errors import InputError
from jhmc.estimators.likelihood.records import Mask
from jhmc.text import printable

When = str | date | np.datetime64 | float  # a number where the rows have no dates
Skip = When | Iterable[When] | None


def skipped_steps(skip: Skip, price: Series) -> Mask:
    """For each step, whether it ends at one of those times."""
    line, option = price.timeline, price.source.option("--skip", "skip")
    skipped = np.zeros(len(line.times) - 1, bool)
    if skip is None:
        return skipped
    for when in skip if isinstance(skip, Iterable) and not isinstance(skip, str) else [skip]:
        find = _row_of_date if line.kind == "dates" else _row_of_number
        row, exact = find(when, line, option)
        if not exact or row == 0:
            raise InputError(
                f"{option}: no step of {price.source} ends at {printable(when)[:40]}; "
                f"the nearest ends at {label(line.times[max(row, 1)])}"
            )
        skipped[row - 1] = True
    return skipped


def _row_of_date(when: When, line: Timeline, option: str) -> tuple[int, bool]:
    """The nearest row, and whether it matches. Of intraday rows, a day stands for its first."""
    if isinstance(when, datetime):
        when = when.replace(tzinfo=None)
    time = moment(str(when).strip(), option, "2024-01-31")
    if np.can_cast(time.dtype, "M8[M]", "safe"):
        raise InputError(f"{option} is {when}; give the day too, as in 2024-01-31")
    if line.daily and time != time.astype("M8[D]"):
        raise InputError(f"{option} is {when}, but the rows are daily; give the day alone")
    matches = line.times.astype("M8[D]") == time if time.dtype == "M8[D]" else line.times == time
    if matches.any():
        return int(matches.argmax()), True
    return int(abs(line.times - time.astype(line.times.dtype)).argmin()), False


def _row_of_number(when: When, line: Timeline, option: str) -> tuple[int, bool]:
    try:
        time = float(str(when))
    except ValueError:
        raise InputError(
            f"{option} is {printable(when)[:40]!r}, but the rows have no dates; give a row's time, "
            f"from {label(line.times[1])} to {label(line.times[-1])}"
        ) from None
    row = int(abs(line.times - time).argmin())
    return row, label(line.times[row]) == label(time)
