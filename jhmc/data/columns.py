"""Choosing columns: by their usual names, or by an option where those do not settle it."""

import re

from jhmc.data.dates import TIME_OF_DAY
from jhmc.data.table import Column, Table
from jhmc.errors import InputError

# Words of a column's name. "Vol" is missing on purpose: price sites use it for the volume.
_DATE = {"date", "dates", "datetime", "timestamp", "datum", "fecha", "caldt"}
_PRICE = {"close", "closing", "adjclose", "last", "price", "prices", "settle", "settlement"}
_PRICE |= {"zamkniecie", "schluss", "schlusskurs"}  # Stooq's Polish site, and German banks
_ADJUSTED = {"adj", "adjusted", "adjclose"}
_NOT_THE_CLOSE = {"open", "high", "low", "prev", "previous", "change", "return", "volume", "time"}
VARIANCE = {"variance"}
VIX = {"vix", "vixcls"}
VOLATILITY = {"volatility", *VIX}
_LETTERS = {"t": "t", "s": "price", "log s": "price", "y": "variance", "var": "variance"}
DAY = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}|(\d\d? \w{3,9}|\w{3,9} \d\d?,) \d{4}")


def words(column: Column) -> set[str]:
    """The words of a name such as AdjClose, PX_LAST or <CLOSE>, and what a symbol stands for."""
    found: set[str] = set()
    for label in column.labels:
        parts = re.findall(r"[^\W_]+|%", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower())
        found.update(parts)
        found.add(_LETTERS.get(" ".join(parts), ""))
        if len(parts) > 1:
            found.discard("t")  # of AT&T
    return found


def named(columns: list[Column], name: str) -> list[Column]:
    """The columns that an option names: in full, in another letter case, or by one header row."""
    key = name.strip().casefold()
    return (
        [c for c in columns if c.name == name]
        or [c for c in columns if c.name.casefold() == key]
        or [c for c in columns if key in map(str.casefold, c.labels)]
    )


def only(found: list[Column], table: Table, role: str, option: str) -> Column:
    """The one column in `found`."""
    if len(found) == 1:
        return found[0]
    if not found:
        problem = f"no column for the {role} among {listing(table.columns)}"
    elif len({column.name for column in found}) == 1:
        raise InputError(f"{table.file} has {len(found)} columns {found[0].name!r}; rename one")
    else:
        problem = f"the {role} could be any of {listing(found)}"
    raise InputError(f"{table.file}: {problem}; name it with {option}")


def listing(columns: list[Column]) -> str:
    return ", ".join(repr(column.name) for column in columns[:12]) + ", ..." * (len(columns) > 12)


def time_columns(table: Table, date: str | None) -> tuple[Column | None, Column | None]:
    """The column of dates or times, and that of times of day if they stand apart."""
    clocks = [c for c in table.columns if c.starts_like(TIME_OF_DAY)]
    rest = [c for c in table.columns if c not in clocks]
    times = [c for c in rest if words(c) & {"time", "t"}]
    found = (
        named(table.columns, date)
        if date is not None
        else [c for c in rest if words(c) & _DATE]
        or [c for c in rest if c.starts_like(DAY)]
        or times
        or named(rest, "day")
    )
    if not found and date is None:
        return None, None
    dates = only(found, table, "date", "--date COLUMN")
    clocks += [c for c in times if words(c) == {"time", ""} and c.cells.dtype.kind in "fiu"]
    clocks = [c for c in clocks if c is not dates]
    timed = dates.starts_like(re.compile(".*:"))
    return dates, clocks[0] if len(clocks) == 1 and not timed else None


def _closes(columns: list[Column]) -> list[Column]:
    found = [c for c in columns if words(c) & _PRICE]
    return [c for c in found if words(c) & _ADJUSTED] or found


def usual_variances(columns: list[Column]) -> list[Column]:
    found = [c for c in columns if words(c) & (VARIANCE | VOLATILITY)]
    found = [c for c in found if not words(c) & _NOT_THE_CLOSE]
    # Yahoo names every column after its ticker, so ^VIX has a close and an adjusted close.
    return _closes(found) if all(words(c) & VIX for c in found) and _closes(found) else found


def usual_prices(columns: list[Column]) -> list[Column]:
    """Closing prices, adjusted ones first; or else a lone column, as FRED's files have."""
    found = [c for c in columns if not words(c) & (VARIANCE | VOLATILITY | _NOT_THE_CLOSE | {"%"})]
    numeric = [c for c in found if c.starts_like()] or found
    return _closes(found) or (numeric if len(numeric) == 1 else [])
