"""From one or two files to a series of prices and one of variances."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from jhmc.data.reading import columns as names
from jhmc.data.reading.dates import read_dates
from jhmc.data.reading.formats import SOME_ENCODINGS, WORKBOOKS, read_table
from jhmc.data.reading.numbers import read_numbers
from jhmc.data.reading.selection import between, one_path, one_ticker
from jhmc.data.reading.table import Column, FileTable
from jhmc.data.series import Dropped, Kind, Reading, Series, Timeline, price_kind
from jhmc.errors import InputError
from jhmc.model.sample_path import PATH_COLUMNS


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The options of `estimate_files` that say how to read its files."""

    price: str | None = None
    returns: str | None = None
    variance: str | None = None
    volatility: str | None = None
    realised: str | None = None
    percent: bool = False
    log: bool = False
    price_only: bool = False
    date: str | None = None
    day_first: bool | None = None
    start: str | None = None
    end: str | None = None
    ticker: str | None = None
    path: int | None = None
    sheet: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None

    @property
    def price_column(self) -> str | None:
        return self.price or self.returns

    @property
    def variance_column(self) -> str | None:
        return self.variance or self.volatility or self.realised


@dataclass(frozen=True)
class _Timed:
    """A table whose times have been read."""

    table: FileTable
    timeline: Timeline
    columns: list[Column]  # all but those of the timeline

    def series(self, column: Column, kind: Kind, percent: bool) -> Series:
        source = self.table.source(column, kind, percent)
        values = read_numbers(self.table, column, source)
        return Series(source, values, self.table.rows, self.timeline)


def read_files(paths: list[Path], choices: Choices) -> Reading:
    _check(paths, choices)
    try:
        return _read(paths, choices)
    except InputError as error:
        if "�" not in str(error):
            raise
        raise InputError(f"{error}. To read the �, add --encoding, {SOME_ENCODINGS}") from None


def _read(paths: list[Path], choices: Choices) -> Reading:
    files = [_timed(path, choices, first=i == 0) for i, path in enumerate(paths)]
    variance, priced = None, files[0]
    if found := _variance_column(files, choices):
        home, column = found
        variance = _variance(home, column, choices)
        rest = replace(home, columns=[c for c in home.columns if c is not column])
        priced = next((other for other in files if other is not home), rest)
    price = _price(priced, choices)
    if choices.percent and not (variance or price.source.holds_returns):
        raise InputError(
            f"--percent describes returns or a variance, and only a price was found in "
            f"{priced.table.file}; add --returns, --variance, --volatility or --realised COLUMN"
        )

    tables = [file.table for file in files]
    dropped = [Dropped(t.file, "below the table", t.footer, t.row_word) for t in tables]
    as_written = not (choices.price_column or choices.variance_column or choices.percent)
    return Reading(
        price,
        variance,
        [report for report in dropped if len(report.rows)],
        [] if variance or choices.price_only else names.unused_variance(priced.columns),
        tuple(path.absolute() for path in paths),
        guessed=choices.price_column is None,
        simulated=as_written and [c.name for c in priced.table.columns] == PATH_COLUMNS,
    )


def _check(paths: list[Path], choices: Choices) -> None:
    if not 1 <= len(paths) <= 2:
        raise InputError(f"give one file, or two to join by date, not {len(paths)}")
    if choices.price and choices.returns:
        raise InputError("give --price or --returns, not both")
    given = [f"--{o}" for o in ("variance", "volatility", "realised") if getattr(choices, o)]
    if len(given) > 1:
        raise InputError(f"give {given[0]} or {given[1]}, not both")
    if choices.price_only and (given or len(paths) == 2):
        raise InputError("with --price-only, give one file and name no variance or volatility")
    if choices.sheet and not any(path.suffix.lower() in WORKBOOKS for path in paths):
        raise InputError("--sheet is for a workbook (.xlsx or .xls); leave it out")
    if choices.decimal not in (None, ".", ","):
        raise InputError("--decimal is the decimal mark; give --decimal . or --decimal ,")


def _timed(path: Path, choices: Choices, first: bool) -> _Timed:
    table = read_table(path, choices.encoding, choices.sheet, choices.decimal)
    table = one_ticker(one_path(table, choices.path), choices.ticker, choices.date, must=first)
    dates, clock = names.time_columns(table, choices.date)
    timeline = _timeline(table, dates, clock, choices.day_first)
    if choices.start or choices.end:
        keep = between(timeline, table.file, choices.start, choices.end)
        table, timeline = table.take(keep), timeline.take(keep)
    taken = [column.number for column in (dates, clock) if column]
    return _Timed(table, timeline, [c for c in table.columns if c.number not in taken])


def _timeline(
    table: FileTable, dates: Column | None, clock: Column | None, day_first: bool | None
) -> Timeline:
    if dates is None:
        return Timeline("count", np.arange(len(table.rows), dtype=float))
    source = table.source(dates, "price")
    if names.holds_dates(dates):
        timeline = read_dates(
            dates.cells,
            clock and clock.cells,
            day_first,
            lambda row, problem: source.refusal(table.rows[row], problem),
        )
        return replace(timeline, column=dates.name)
    times = read_numbers(table, dates, source)
    # Whole numbers could as well count days, except in the files of `jhmc paths`.
    fractions = (times > np.floor(times)).any()
    in_years = "t" in names.words(dates) and (fractions or names.named(table.columns, "log_S"))
    return Timeline("years" if in_years else "count", times, column=dates.name)


def _price(file: _Timed, choices: Choices) -> Series:
    name, returns = choices.price_column, bool(choices.returns)
    if name:
        found = names.named(file.columns, name)
    elif not (found := names.usual_prices(file.columns)):
        found = names.usual_returns(file.columns)
        returns = bool(found)
    role = ("returns" if returns else "price") + (f" {name!r}" if name else "")
    column = names.only(found, file.table, role, "--price COLUMN or --returns COLUMN")
    words = names.words(column)
    if words & names.LOG and "10" in words and not choices.log:
        raise InputError(
            f"{file.table.source(column, 'price')} may hold logarithms to base 10; give the "
            "prices themselves, or add --log if they are natural logarithms"
        )
    kind = price_kind(returns, choices.log or bool(words & names.LOG))
    return file.series(column, kind, returns and (choices.percent or bool(words & names.PERCENT)))


def _variance_column(files: list[_Timed], choices: Choices) -> tuple[_Timed, Column] | None:
    if choices.price_only:
        return None
    name, found = choices.variance_column, []
    for file in reversed(files):  # of two files that both have a Close, the second holds it
        if name:
            found = names.named(file.columns, name)
        else:
            taken = names.named(file.columns, choices.price_column or "")
            found = names.usual_variances([c for c in file.columns if c not in taken])
        if found:
            break
    else:
        if not name and len(files) == 1:
            return None
        file = files[-1]
    options = "--variance, --volatility or --realised (for the VIX: --volatility COLUMN --percent)"
    role = f"variance {name!r}" if name else "variance"
    return file, names.only(found, file.table, role, options)


def _variance(file: _Timed, column: Column, choices: Choices) -> Series:
    words = names.words(column)
    if choices.realised:
        return file.series(column, "realised variance", choices.percent)
    if choices.variance or (not choices.volatility and words & names.VARIANCE):
        return file.series(column, "variance", choices.percent)
    series = file.series(column, "volatility", choices.percent)
    # The VIX is quoted in percent and has never been near 2, so less means a rescaled copy.
    if words & names.VIX and (series.values > 2).any():
        return replace(series, source=replace(series.source, percent=True))
    return series
