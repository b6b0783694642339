"""Reading dates and times: one format for the whole column, and never a guess between two."""

import re
from collections.abc import Callable
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from jhmc.data.series import Timeline, Times
from jhmc.errors import InputError

Refuse = Callable[[int, str], InputError]  # from a row's position and its problem

_DAY_FIRST, _MONTH_FIRST = ["%d-%m-%Y", "%d-%m-%y"], ["%m-%d-%Y", "%m-%d-%y"]
_ORDERS = {True: _DAY_FIRST, False: _MONTH_FIRST, None: _DAY_FIRST + _MONTH_FIRST}
_OTHERS = ["%Y-%m-%d", "%y-%m-%d", "%Y%m%d", "%Y-%m", "%Y%m"]
_OTHERS += ["%Y-%b-%d", "%y-%b-%d", "%d-%b-%Y", "%d-%b-%y", "%b-%d-%Y", "%b-%d-%y", "%b-%Y"]

_DAY_AND_TIME = re.compile(r"^(.*?)(?:[ T](\d\d?:.*))?$", re.MULTILINE)
_COMPACT_TIME = re.compile(r"^(\d{8})[ T](\d\d)(\d\d)(\d\d)?(?![\d:])", re.MULTILINE)
# 050131, 20050131 and 200501310930 have the sizes of a spreadsheet's days or of Unix times.
_MONTH_AND_DAY = r"(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
_DIGITS = re.compile(rf"\d\d?{_MONTH_AND_DAY}|(19|20)\d\d{_MONTH_AND_DAY}([0-5]\d)*")
TIME_OF_DAY = re.compile(
    r"(?P<h>[01]?\d|2[0-4]):(?P<m>[0-5]\d)(:(?P<s>[0-5]\d(\.\d+)?))? ?(?P<half>[AP]M)? ?"
    r"(?P<zone>Z|UTC|GMT)?((?P<sign>[-+])(?P<zone_h>\d\d):?(?P<zone_m>\d\d)?)?( [A-Z]{1,2}[SD]?T)?",
    re.IGNORECASE,
)


def read_dates(cells: Any, clock: Any, day_first: bool | None, refuse: Refuse) -> Timeline:
    """Dates from a pandas Series, with the time of day from `clock` if that is another."""
    if cells.dtype.kind == "M":
        index = pd.DatetimeIndex(cells)
        local = index.tz_localize(None).to_numpy("M8[us]")
        offsets = None if index.tz is None else local - index.tz_convert(None).to_numpy("M8[us]")
        dates = Timeline("dates", local, offsets)
    elif cells.dtype.kind in "fiu":
        dates = Timeline("dates", _from_numbers(cells.to_numpy(float, na_value=np.nan), refuse))
    elif clock is None:
        dates = _from_text(cells, day_first, refuse)
    else:  # few days make up many rows
        codes, days = cells.factorize(use_na_sentinel=False)
        firsts = np.unique(codes, return_index=True)[1]
        dates = _from_text(pd.Series(days), day_first, lambda i, why: refuse(firsts[i], why))
        dates = dates.take(codes)
    if clock is None:
        return dates
    if clock.dtype.kind in "fiu":  # as 93000 or 930
        digits = 6 if clock.max() > 2400 else 4
        clock = clock.map(lambda x: ":".join(re.findall("..?", f"{x:0{digits}.12g}")), "ignore")
    times, offsets = _times_of_day(clock, refuse)
    return Timeline("dates", dates.times.astype("M8[D]") + times, offsets)


def is_date_number(value: float) -> bool:
    return _epoch(value) is not None


def _epoch(value: float) -> tuple[str, float] | None:
    """The origin and the unit in seconds of a numeric date, which its size gives away."""
    if 1e4 < value < 8e4:  # a spreadsheet's days, 1927 to 2119
        return "1899-12-30", 86400
    if 1.8e7 < value < 2.2e7 or 1.8e5 < value < 2.2e5:  # or months, as 202401
        return "yyyymmdd", 0
    return next((("1970", u) for u in (1, 1e-3, 1e-6, 1e-9) if 1e8 < value * u < 7e9), None)


def _from_numbers(values: Any, refuse: Refuse) -> Times:
    origin, unit = _epoch(np.nanmedian(values)) or ("yyyymmdd", 0)
    known = values[~np.isnan(values)]
    if not unit or all(_DIGITS.fullmatch(f"{x:.15g}") for x in known[:: 1 + len(known) // 500]):
        text = pd.Series(values).map("{:.15g}".format, "ignore")
        return _from_text(text, None, refuse).times
    if (wild := abs(values) > 7e9 / unit).any():
        problem = f"{values[wild.argmax()]:g} is not a date like the others; mend it"
        raise refuse(wild.argmax(), problem)
    # Rounded, since a spreadsheet's fraction of a day is not exact.
    tick = 1e6 if unit >= 1 else 1e3
    return np.datetime64(origin, "us") + (np.round(values * unit * 1e6 / tick) * tick).astype(
        "m8[us]"
    )


def _from_text(cells: Any, day_first: bool | None, refuse: Refuse) -> Timeline:
    # Few days and few times of day make up many rows, so each is parsed once.
    text = "\n".join([" ".join(str(cell).split()) for cell in cells.fillna("").tolist()])
    text = _COMPACT_TIME.sub(lambda m: f"{m[1]} {m[2]}:{m[3]}:{m[4] or '00'}", text)
    parts = pd.DataFrame(_DAY_AND_TIME.findall(text), dtype=object)
    times, offsets = _times_of_day(parts[1], refuse)
    return Timeline("dates", _days(parts[0], day_first, refuse) + times, offsets)


def _days(cells: Any, day_first: bool | None, refuse: Refuse) -> Times:
    codes, distinct = cells.factorize()
    # "Friday, January 31, 2020" becomes Jan-31-2020.
    text = distinct.str.replace(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", "", regex=True)
    text = text.str.replace(r"([A-Za-z]{3})[a-z]+", r"\1", regex=True)
    text = text.str.replace(r"\W+", "-", regex=True).str.strip("-")
    filled = np.asarray(distinct != "")
    if not filled.any():
        raise refuse(0, "no date; fill the column, or name another with --date")

    def refusal(wrong: Any, problem: str) -> InputError:
        first = wrong.argmax()
        return refuse(int(np.argmax(codes == first)), f"{distinct[first][:40]!r} {problem}")

    # A format stays in the running despite a few faulty cells, lest a wrong one win by them.
    formats = [*_ORDERS[day_first], *_OTHERS]
    sample = text[:: 1 + len(text) // 500]
    misses = {form: np.isnat(_parse(sample, form)).sum() for form in formats}
    allowed = min(misses.values()) + 1 + len(sample) // 50
    readings = {form: _parse(text, form) for form in formats if misses[form] <= allowed}
    if any("%y" in form for form in readings):
        ordered = {form: days for form, days in readings.items() if _in_order(days)}
        if day_first is not None and (told := _ORDERS[day_first][1]) in readings:
            readings = {told: readings[told]} if told in ordered or not ordered else ordered
        else:
            readings = ordered or readings

    failed = {form: np.isnat(days) & filled for form, days in readings.items()}
    best = min(readings, key=lambda form: failed[form].sum())
    if failed[best].any():
        order = {True: "day-first ", False: "month-first ", None: ""}[day_first]
        raise refusal(failed[best], f"is not a {order}date; write every date as 2024-01-31")
    days = readings[best]
    # Over half a century or more, rows that seem out of order may be in the wrong century.
    doubtful = len(readings) > 1 or np.ptp(days[filled]) > np.timedelta64(50 * 365, "D")
    if "%y" in best and doubtful and not _in_order(days):
        raise refusal(
            filled,
            "has a two-digit year, and no reading puts the rows in order; sort them, "
            "or write the years in full",
        )
    for form, other in readings.items():
        if not failed[form].any() and (differ := (other != days) & filled).any():
            raise refusal(
                differ,
                "could be read either way; add --day-first or --month-first, or write every "
                "date as 2024-01-31",
            )
    return days[codes]


def _parse(text: Any, form: str) -> Times:
    """NaT where `form` does not fit. A two-digit year is next year at the latest."""
    days = pd.to_datetime(text, format=form, errors="coerce")
    if "%y" in form:
        days = days.where(days.year <= date.today().year + 1, days - pd.DateOffset(years=100))
    return days.to_numpy("M8[us]")


def _in_order(days: Times) -> bool:
    spacing = np.diff(days[~np.isnat(days)]).astype(np.int64)
    return bool((spacing >= 0).all() or (spacing <= 0).all())


def _times_of_day(cells: Any, refuse: Refuse) -> tuple[Times, Times | None]:
    """Each row's time since midnight, and its offset from UTC if all rows give one."""
    codes, distinct = cells.fillna("").factorize()
    seconds = np.zeros((2, len(distinct)))
    for i, cell in enumerate(distinct):
        parts = TIME_OF_DAY.fullmatch(str(cell).strip() or "0:00")
        if not parts:
            problem = f"{str(cell)[:40]!r} is not a time of day; write it as 09:30:00"
            raise refuse(int(np.argmax(codes == i)), problem)
        hour = int(parts["h"])
        if parts["half"]:
            hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
        seconds[0, i] = 3600 * hour + 60 * int(parts["m"]) + float(parts["s"] or 0)
        if parts["sign"]:
            size = 3600 * int(parts["zone_h"]) + 60 * int(parts["zone_m"] or 0)
            seconds[1, i] = -size if parts["sign"] == "-" else size
        elif cell and not parts["zone"]:
            seconds[1, i] = np.nan
    times, offsets = np.round(seconds * 1e6).astype("m8[us]")
    zoned = not np.isnat(offsets).any() and any(distinct)
    return times[codes], offsets[codes] if zoned else None
