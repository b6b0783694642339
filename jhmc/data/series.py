"""A column of prices or variances with its times, wherever it came from."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from shlex import quote
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from jhmc.errors import InputError, on_command_line
from jhmc.model.statistics import Array
from jhmc.text import printable

Rows = NDArray[np.intp]
Times = NDArray[Any]  # datetime64, or floats where there are no dates
Kind = Literal[
    "price",
    "log price",
    "simple return",
    "log return",
    "variance",
    "volatility",
    "realised variance",
]

_ISO = re.compile(r"\d{4}(-\d\d(-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?)?)?")


def label(time: Any) -> str:
    """A date as ISO 8601, no finer than it needs to be; any other time as a number."""
    if isinstance(time, np.datetime64):
        unit: Any = next(u for u in ("D", "m", "s", "us") if time.astype(f"M8[{u}]") == time)
        return str(np.datetime_as_string(time, unit=unit)).replace("T", " ")
    return f"{time:.10g}"


def moment(text: str, option: str, example: str = "2024, 2024-01 or 2024-01-31") -> np.datetime64:
    """A user's date or time, as fine as it was written: 2024 stands for that whole year."""
    with suppress(ValueError):
        if _ISO.fullmatch(text):
            return np.datetime64(text)
    raise InputError(f"{option} is {printable(text)[:40]!r}; write it as {example}")


def listing(examples: Iterable[str], total: int, most: int = 5) -> str:
    """The first few of `total` things, and how many are left."""
    shown = list(islice(examples, most))
    rest = total - len(shown)
    return ", ".join(shown) + (f" and {rest:,} more" if rest > 0 else "")


def price_kind(returns: bool, log: bool) -> Kind:
    if returns:
        return "log return" if log else "simple return"
    return "log price" if log else "price"


@dataclass(frozen=True)
class Source:
    """A file's column, or an argument of `estimate` (with no file), and what it holds."""

    file: str | None
    column: str
    kind: Kind
    percent: bool = False
    row_word: str = "position"  # or a text file's "line", or a workbook's "row"

    def __str__(self) -> str:
        return f"{self.file}, column {self.column!r}" if self.file else self.column

    @property
    def unit(self) -> str:
        if not self.percent:
            return self.kind
        return self.kind + (" in percent squared" if "variance" in self.kind else " in percent")

    @property
    def holds_returns(self) -> bool:
        return "return" in self.kind

    @property
    def per_step(self) -> bool:
        """Whether a value describes the step that ends at its row, and not the row's moment."""
        return self.holds_returns or self.kind == "realised variance"

    def place(self, row: int) -> str:
        return f"{self.row_word} {row}"

    def refusal(self, row: int, problem: str) -> InputError:
        return InputError(f"{self}, {self.place(row)}: {problem}")

    def option(self, flag: str, keyword: str) -> str:
        """A remedy, as it applies to a file or to an argument of `estimate`."""
        return flag if self.file else keyword

    def named_as(self, role: str, percent: bool = False) -> str:
        """The options that give this column another role, such as --returns."""
        if self.file and on_command_line():
            flags = f"--{role} {self.column if self.column.isidentifier() else quote(self.column)}"
            return f"{flags} --percent" if percent else flags
        keyword = f"{role}={self.column!r}" if self.file else f"{role}=..."
        return f"{keyword}, percent=True" if percent else keyword

    def doubt(self, problem: str) -> InputError:
        """A refusal on statistical evidence, which the user may overrule."""
        trust = self.option("--trust-units", "trust_units=True")
        return InputError(f"{self}{problem}. If it is right as it is, add {trust}")


@dataclass(frozen=True)
class Timeline:
    """When each row was observed."""

    # "dates" are local time as written, and NaT where a row has none; "count" has no known unit.
    kind: Literal["dates", "years", "count"]
    times: Times
    utc_offsets: Times | None = None
    column: str | None = None

    @property
    def instants(self) -> Times:
        """Times that a change of the clocks does not disturb, where the offsets are known."""
        return self.times if self.utc_offsets is None else self.times - self.utc_offsets

    @property
    def daily(self) -> bool:
        """Whether the times are whole days."""
        return bool(self.times.dtype == "M8[D]")

    def take(self, index: Any) -> "Timeline":
        offsets = None if self.utc_offsets is None else self.utc_offsets[index]
        return replace(self, times=self.times[index], utc_offsets=offsets)


@dataclass(frozen=True)
class Dropped:
    """Rows of one file or argument that were left out for one reason."""

    source: str
    reason: str
    rows: Rows
    row_word: str


@dataclass(frozen=True)
class Series:
    source: Source
    values: Array  # NaN where a row has none
    rows: Rows  # their numbers in the file, or their positions in the array
    timeline: Timeline

    def take(self, index: Any) -> "Series":
        return Series(self.source, self.values[index], self.rows[index], self.timeline.take(index))

    def dropped(self, index: Any, reason: str) -> list[Dropped]:
        """The report on the rows at `index`, if there are any."""
        source, rows = self.source, self.rows[index]
        report = Dropped(source.file or source.column, reason, rows, source.row_word)
        return [report] if len(rows) else []


@dataclass(frozen=True)
class Reading:
    """What the user gave, in its own units and order."""

    price: Series  # or returns
    variance: Series | None  # or a volatility, or a realised variance
    dropped: list[Dropped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files: tuple[Path, ...] = ()
    guessed: bool = False  # no option named the price's column
    simulated: bool = False  # by `jhmc paths`, so in the model's units whatever its jumps do
