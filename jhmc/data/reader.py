"""From one or two CSV files to a series of prices and one of variances."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from jhmc.data import columns as names
from jhmc.data.dates import is_date_number, read_dates
from jhmc.data.join import Dropped
from jhmc.data.numbers import read_numbers
from jhmc.data.series import Series, Source, Timeline, Unit
from jhmc.data.table import Column, Table, read_table
from jhmc.data.units import unit_of
from jhmc.errors import InputError
from jhmc.model.sample_path import PATH_COLUMNS


@dataclass(frozen=True)
class Choices:
    """The options of `estimate_files` that say how to read its files."""

    price: str | None
    variance: str | None
    volatility: str | None
    percent: bool
    log: bool
    price_only: bool
    date: str | None
    day_first: bool | None
    path: int | None


@dataclass(frozen=True)
class Reading:
    price: Series
    variance: Series | None
    dropped: list[Dropped]
    notes: list[str]
    simulated: bool  # by `jhmc paths`, so in the model's units whatever its jumps do


@dataclass(frozen=True)
class _Sheet:
    table: Table
    timeline: Timeline
    columns: list[Column]  # all but those of the timeline

    def series(self, column: Column, unit: Unit) -> Series:
        source = Source(self.table.file, column.name, unit)
        values = read_numbers(self.table, column, source)
        return Series(source, values, self.table.lines, self.timeline)


def read_files(paths: list[Path], choices: Choices) -> Reading:
    sheets = [_sheet(read_table(path), choices) for path in paths]
    variance, notes = None, []
    if found := _variance_column(sheets, choices):
        home, column = found
        variance = _variance(home, column, choices)
        rest = replace(home, columns=[c for c in home.columns if c is not column])
        sheet = next((other for other in sheets if other is not home), rest)
    else:
        sheet = sheets[0]

    column = names.only(
        names.named(sheet.columns, choices.price)
        if choices.price is not None
        else names.usual_prices(sheet.columns),
        sheet.table,
        f"price {choices.price!r}" if choices.price else "price",
        "--price COLUMN",
    )
    log = choices.log or names.words(column) & {"log", "ln"}
    price = sheet.series(column, "log price" if log else "price")

    likely = [c for c in sheet.columns if names.words(c) & {"vol", "var", "iv", "rv", "v", "sigma"}]
    if likely and not variance and not choices.price_only:
        notes.append(
            f"Only the price was used. If {likely[0].name!r} is its variance or volatility, "
            "name it with --variance or --volatility."
        )
    tables = [sheet.table for sheet in sheets]
    dropped = [Dropped(t.file, "below the table", t.footer) for t in tables if len(t.footer)]
    header = [column.name for column in sheet.table.columns]
    simulated = header == PATH_COLUMNS
    return Reading(price, variance, dropped, notes, simulated)


def _sheet(table: Table, choices: Choices) -> _Sheet:
    table = _one_path(table, choices.path)
    dates, clock = names.time_columns(table, choices.date)
    rest = [c for c in table.columns if c is not dates and c is not clock and c.name != "#1"]
    if dates is None:
        return _Sheet(table, Timeline("count", np.arange(len(table.lines), dtype=float)), rest)
    source = Source(table.file, dates.name, "price")
    if not _holds_dates(dates):
        times = read_numbers(table, dates, source)
        # Whole numbers could as well count days, except in the files of `jhmc paths`.
        fractions = (times > np.floor(times)).any()
        in_years = "t" in names.words(dates) and (fractions or names.named(rest, "log_S"))
        timeline = Timeline("years" if in_years else "count", times)
    else:
        timeline = read_dates(
            dates.cells,
            clock and clock.cells,
            choices.day_first,
            lambda row, problem: source.refusal(table.lines[row], problem),
        )
    return _Sheet(table, replace(timeline, column=dates.name), rest)


def _holds_dates(column: Column) -> bool:
    """Or else plain numbers: years, days or seconds from some start."""
    words = names.words(column)
    if "t" in words:
        return column.starts_like(names.DAY)
    if column.cells.dtype.kind not in "fiu":
        return True
    first = column.cells.iloc[:100].dropna()
    typical = first.median() if len(first) else 0
    # Seconds since midnight are the size of a spreadsheet's dates.
    return is_date_number(typical) and (typical > 86400 or "date" in words or "time" not in words)


def _one_path(table: Table, path: int | None) -> Table:
    """The rows of one of the sample paths that `jhmc paths` wrote."""
    found = names.named(table.columns, "path")
    if not found or found[0].cells.dtype.kind not in "fiu":
        if path is not None:
            raise InputError(f"{table.file} has no column of path numbers; leave out --path")
        return table
    numbers = found[0].cells
    low, high = numbers.min(), numbers.max()
    if path is None and not low < high:
        return table
    keep: Any = (numbers == path).to_numpy()
    if not keep.any():
        raise InputError(f"{table.file} holds paths {low:g} to {high:g}; choose one with --path N")
    columns = [replace(c, cells=c.cells[keep].reset_index(drop=True)) for c in table.columns]
    return replace(table, columns=columns, lines=table.lines[keep])


def _variance_column(sheets: list[_Sheet], choices: Choices) -> tuple[_Sheet, Column] | None:
    if choices.price_only:
        return None
    name = choices.volatility if choices.variance is None else choices.variance
    options = "--variance COLUMN or --volatility COLUMN"
    for sheet in reversed(sheets):  # of two files that both have a Close, the second holds it
        if name is not None:
            found = names.named(sheet.columns, name)
        else:
            taken = names.named(sheet.columns, choices.price or "")
            found = names.usual_variances([c for c in sheet.columns if c not in taken])
        if found:
            return sheet, names.only(found, sheet.table, "variance", options)
    if name is None and len(sheets) == 1 and not choices.percent:
        return None
    last = sheets[-1]
    wanted = "for the variance" if name is None else repr(name)
    raise InputError(
        f"{last.table.file}: no column {wanted} among {names.listing(last.columns)}; name it with "
        f"{options}. For an index such as the VIX: --volatility COLUMN --percent"
    )


def _variance(sheet: _Sheet, column: Column, choices: Choices) -> Series:
    words = names.words(column)
    volatility = choices.volatility is not None or (
        choices.variance is None and not words & names.VARIANCE
    )
    series = sheet.series(column, unit_of(volatility, choices.percent))
    # The VIX is quoted in percent and has never been near 2, so less means a rescaled copy.
    if volatility and words & names.VIX and (series.values > 2).any():
        return replace(series, source=replace(series.source, unit="volatility in percent"))
    return series
