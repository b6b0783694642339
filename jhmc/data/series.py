"""A column of prices or variances with its times, wherever it came from."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from jhmc.errors import InputError
from jhmc.model.statistics import Array

Rows = NDArray[np.intp]
Times = NDArray[Any]  # datetime64, or floats where there are no dates
Unit = Literal[
    "price",
    "log price",
    "variance",
    "variance in percent squared",
    "volatility",
    "volatility in percent",
]


def label(time: Any) -> str:
    """A date as ISO 8601, no finer than it needs to be; any other time as a number."""
    if isinstance(time, np.datetime64):
        unit: Any = next(u for u in ("D", "m", "s", "us") if time.astype(f"M8[{u}]") == time)
        return str(np.datetime_as_string(time, unit=unit)).replace("T", " ")
    return f"{time:.10g}"


@dataclass(frozen=True)
class Source:
    """A file's column, or an argument of `estimate` (with no file), and what it holds."""

    file: str | None
    column: str
    unit: Unit

    def __str__(self) -> str:
        return f"{self.file}, column {self.column!r}" if self.file else self.column

    def place(self, row: int) -> str:
        return f"line {row}" if self.file else f"position {row}"

    def refusal(self, row: int, problem: str) -> InputError:
        return InputError(f"{self}, {self.place(row)}: {problem}")

    def option(self, flag: str, keyword: str) -> str:
        """A remedy, spelt for the command line or for the caller of `estimate`."""
        return flag if self.file else keyword


@dataclass(frozen=True)
class Timeline:
    """When each row was observed."""

    # "dates" are local time as written, and NaT where a row has none; "count" has no known unit.
    kind: Literal["dates", "years", "count"]
    times: Times
    utc_offsets: Times | None = None
    column: str | None = None


@dataclass(frozen=True)
class Series:
    source: Source
    values: Array  # NaN where a row has none
    rows: Rows  # lines of the file, or positions in the array
    timeline: Timeline
