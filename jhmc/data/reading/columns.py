"""Choosing columns: by their usual names, or by an option where those do not settle it."""

import re

import numpy as np

from jhmc.data.reading.dates import TIME_OF_DAY, is_date_number
from jhmc.data.reading.table import DAY, Column, FileTable
from jhmc.data.series import listing
from jhmc.errors import InputError
from jhmc.text import printable

# Words of a column's name. "Vol" is missing on purpose: price sites use it for the volume.
_DATE = {"date", "dates", "timestamp", "datum", "fecha", "caldt"}
_PRICE = {"close", "closing", "adjclose", "last", "price", "prices", "settle", "settlement"}
_PRICE |= {"zamkniecie", "schluss", "schlusskurs", "último"}  # Stooq, banks and Investing.com
_ADJUSTED = {"adj", "adjusted", "adjclose"}
_RETURN = {"return", "returns", "ret"}
_NOT_THE_CLOSE = {"open", "high", "low", "prev", "previous", "change", "volume", "time", *_RETURN}
_REALISED = {"rv", "realised", "realized"}
_PERHAPS_VARIANCE = {"vol", "var", "iv", "v", "sigma"}
LOG = {"log", "ln"}
PERCENT = {"%", "percent"}
VARIANCE = {"variance"}
VIX = {"vix", "vixcls"}
VOLATILITY = {"volatility", *VIX}
_LETTERS = {"t": "t", "s": "price", "log s": "price", "y": "variance", "var": "variance"}

# What parts the words of AdjClose, Opentime, rv5 and logprice. In VOD LN Equity, LN is London.
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z]|time$|\d)|(?i:((?<=log)|(?<=\bln))(?=ret|pri|clo))| LN\b")
_MAX_LISTED = 20


def words(column: Column) -> set[str]:
    """The words of a name such as AdjClose, PX_LAST or <CLOSE>, and what a symbol stands for."""
    terms: set[str] = set()
    for label in column.labels:
        parts = re.findall(r"[^\W_]+|%", _JOINT.sub(" ", label).lower())
        terms.update(parts)
        terms.add(_LETTERS.get(" ".join(parts), ""))
        if len(parts) > 1:
            terms.discard("t")  # of AT&T
    return terms | ({"date"} if "datetime" in terms else set())


def named(columns: list[Column], name: str) -> list[Column]:
    """Those that an option names: in full, in another letter case, by a header row or by number."""
    key = name.strip().casefold()
    return (
        [c for c in columns if c.name == name]
        or [c for c in columns if c.name.casefold() == key]
        or [c for c in columns if key in map(str.casefold, c.labels)]
        or [c for c in columns if key == str(c.number)]
    )


def only(candidates: list[Column], table: FileTable, role: str, option: str) -> Column:
    """The one column in `candidates`."""
    if len(candidates) == 1:
        return candidates[0]
    problem = f"the {role} could be any of" if candidates else f"no column for the {role} among"
    shown = candidates or table.columns
    choices = listing(map(_describe, shown), len(shown), _MAX_LISTED)
    raise InputError(f"{table.file}: {problem} {choices}. Give its name or number with {option}")


def _describe(column: Column) -> str:
    name = f" {column.name!r}" if column.labels else ""
    first = printable(str(column.first[0])[:30]) if column.first else "empty"
    return f"{column.number}{name} ({first})"


def time_columns(table: FileTable, date: str | None) -> tuple[Column | None, Column | None]:
    """The column of dates or times, and that of times of day if they stand apart."""
    clocks = [c for c in table.columns if c.starts_like(TIME_OF_DAY)]
    rest = [c for c in table.columns if c not in clocks]
    times = [c for c in rest if words(c) & {"time", "t"}]
    candidates = (
        named(table.columns, date)
        if date is not None
        else [c for c in rest if words(c) & _DATE]
        or [c for c in rest if c.starts_like(DAY)]
        or times
        or named(rest, "day")
        or [c for c in rest[:1] if not c.labels and c.numeric and holds_dates(c)]
    )
    if not candidates and date is None:
        return None, None
    # A bar may have a time for each of its ends, and either gives the steps.
    candidates = [c for c in candidates if "open" in words(c)] or candidates
    dates = only(candidates, table, "date", "--date COLUMN")
    clocks += [c for c in times if words(c) == {"time", ""} and c.numeric]
    clocks = [c for c in clocks if c is not dates]
    timed = dates.starts_like(re.compile(".*:"))
    return dates, clocks[0] if len(clocks) == 1 and not timed else None


def holds_dates(column: Column) -> bool:
    """Or else plain numbers: years, days or seconds from some start."""
    name = words(column)
    if "t" in name:
        return column.starts_like(DAY)
    if not column.numeric:
        return True
    first = column.cells.iloc[:100].dropna()
    in_order = first.is_monotonic_increasing or first.is_monotonic_decreasing
    if column.labels and "time" not in name and not in_order:
        return True  # such as 31012024, which would be sorted into nonsense
    typical = first.median() if len(first) else 0
    # Seconds since midnight and numbers of rows are the size of a spreadsheet's dates.
    may_count = not column.labels or ("time" in name and "date" not in name)
    return is_date_number(typical) and (typical > 86400 or not may_count)


def _closes(columns: list[Column]) -> list[Column]:
    candidates = [c for c in columns if words(c) & _PRICE]
    return [c for c in candidates if words(c) & _ADJUSTED] or candidates


def usual_variances(columns: list[Column]) -> list[Column]:
    """Not a realised one, whose noise would pass for the variance's own moves."""
    candidates = [c for c in columns if words(c) & (VARIANCE | VOLATILITY)]
    candidates = [c for c in candidates if not words(c) & (_NOT_THE_CLOSE | _REALISED)]
    # Yahoo names every column after its ticker, so ^VIX has a close and an adjusted close.
    return (
        _closes(candidates)
        if all(words(c) & VIX for c in candidates) and _closes(candidates)
        else candidates
    )


def usual_prices(columns: list[Column]) -> list[Column]:
    """Closing prices, adjusted ones first; or else a lone column, as FRED's files have."""
    other = VARIANCE | VOLATILITY | _REALISED | _NOT_THE_CLOSE | {"%"}
    candidates = [c for c in columns if not words(c) & other]
    if len(candidates) > 1:  # an unnamed first column numbers the rows
        candidates = [c for c in candidates if c.labels or c.number > 1]
    if closes := _closes(candidates):
        return closes
    numeric = [c for c in candidates if c.starts_like()]
    returns = usual_returns(columns)
    lone = len(numeric) == 1 and (not returns or any(_gives(numeric[0], r) for r in returns))
    return numeric if lone else []


def _gives(price: Column, returns: Column) -> bool:
    """Whether these may be its returns. If not, it is no price, but a volume or a rate."""
    if not (price.numeric and returns.numeric):
        return True
    with np.errstate(all="ignore"):
        return any(abs(price.cells.diff(lag).corr(returns.cells)) > 0.5 for lag in (1, -1))


def usual_returns(columns: list[Column]) -> list[Column]:
    return [c for c in columns if words(c) & _RETURN]


def unused_variance(columns: list[Column]) -> list[str]:
    """A note on a column that may be a variance. A volume is whole, or large, or like 12.5K."""
    for column in columns:
        if column.numeric and any(0 < value < 1000 and value % 1 for value in column.first):
            start = f"Only the price was used. If {column.name!r} is its"
            if words(column) & _REALISED:
                return [f"{start} realised variance, name it with --realised."]
            if words(column) & _PERHAPS_VARIANCE:
                return [f"{start} variance or volatility, name it with --variance or --volatility."]
    return []
