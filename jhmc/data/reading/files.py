"""From one or two files to a series of prices and one of variances."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from jhmc.data.days import by_day
from jhmc.data.reading import columns as names
from jhmc.data.reading.dates import read_dates
from jhmc.data.reading.formats import SOME_ENCODINGS, WORKBOOKS, read_table
from jhmc.data.reading.numbers import read_numbers
from jhmc.data.reading.options import ReadingOptions
from jhmc.data.reading.selection import between, one_path, one_ticker
from jhmc.data.reading.table import Column, FileTable
from jhmc.data.series import Dropped, Kind, Reading, Series, Timeline, price_kind
from jhmc.errors import InputError
from jhmc.model.sample_path import PATH_COLUMNS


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


def read_files(paths: list[Path], options: ReadingOptions) -> Reading:
    _check(paths, options)
    try:
        return _read(paths, options)
    except InputError as error:
        if "�" not in str(error):
            raise
        raise InputError(f"{error}. To read the �, add --encoding, {SOME_ENCODINGS}") from None


def _read(paths: list[Path], options: ReadingOptions) -> Reading:
    files = [_timed(path, options, first=i == 0) for i, path in enumerate(paths)]
    timelines, notes = by_day([f.timeline for f in files], [f.table.file for f in files])
    files = [
        _within_dates(replace(file, timeline=timeline), options)
        for file, timeline in zip(files, timelines, strict=True)
    ]
    variance, priced = None, files[0]
    if place := _variance_column(files, options):
        home, column = place
        variance = _variance(home, column, options)
        rest = replace(home, columns=[c for c in home.columns if c is not column])
        priced = next((other for other in files if other is not home), rest)
    price = _price(priced, options)
    if options.percent and not (variance or price.source.holds_returns):
        raise InputError(
            f"--percent describes returns or a variance, and only a price was found in "
            f"{priced.table.file}; add --returns, --variance, --volatility or --realised COLUMN"
        )

    if not (variance or options.price_only):
        notes += names.unused_variance(priced.columns)
    tables = [file.table for file in files]
    dropped = [Dropped(t.file, "below the table", t.footer, t.row_word) for t in tables]
    first_names = [column.name for column in priced.table.columns[: len(PATH_COLUMNS)]]
    as_written = not (options.price_column or options.variance_column or options.percent)
    return Reading(
        price,
        variance,
        [report for report in dropped if len(report.rows)],
        notes,
        tuple(path.absolute() for path in paths),
        guessed=options.price_column is None,
        simulated=as_written and first_names == PATH_COLUMNS,
    )


def _check(paths: list[Path], options: ReadingOptions) -> None:
    if not 1 <= len(paths) <= 2:
        raise InputError(f"give one file, or two to join by date, not {len(paths)}")
    if options.price_only and (options.variance_column or len(paths) == 2):
        raise InputError("with --price-only, give one file and name no variance or volatility")
    if options.sheet and not any(path.suffix.lower() in WORKBOOKS for path in paths):
        raise InputError("--sheet is for a workbook (.xlsx or .xls); leave it out")


def _timed(path: Path, options: ReadingOptions, first: bool) -> _Timed:
    table = read_table(path, options.encoding, options.sheet, options.decimal)
    table = one_ticker(one_path(table, options.path), options.ticker, options.date, must=first)
    dates, clock = names.time_columns(table, options.date)
    timeline = _timeline(table, dates, clock, options.day_first)
    taken = [column.number for column in (dates, clock) if column]
    return _Timed(table, timeline, [c for c in table.columns if c.number not in taken])


def _within_dates(file: _Timed, options: ReadingOptions) -> _Timed:
    if not (options.start or options.end):
        return file
    keep = between(file.timeline, file.table.file, options.start, options.end)
    table, numbers = file.table.take(keep), [column.number for column in file.columns]
    return _Timed(
        table, file.timeline.take(keep), [c for c in table.columns if c.number in numbers]
    )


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


def _price(file: _Timed, options: ReadingOptions) -> Series:
    name, returns = options.price_column, bool(options.returns)
    if name:
        candidates = names.named(file.columns, name)
    elif not (candidates := names.usual_prices(file.columns)):
        candidates = names.usual_returns(file.columns)
        returns = bool(candidates)
    role = ("returns" if returns else "price") + (f" {name!r}" if name else "")
    column = names.only(candidates, file.table, role, "--price COLUMN or --returns COLUMN")
    words = names.words(column)
    if words & names.LOG and "10" in words and not options.log:
        raise InputError(
            f"{file.table.source(column, 'price')} may hold logarithms to base 10; give the "
            "prices themselves, or add --log if they are natural logarithms"
        )
    kind = price_kind(returns, options.log or bool(words & names.LOG))
    return file.series(column, kind, returns and (options.percent or bool(words & names.PERCENT)))


def _variance_column(files: list[_Timed], options: ReadingOptions) -> tuple[_Timed, Column] | None:
    if options.price_only:
        return None
    name, candidates = options.variance_column, []
    for file in reversed(files):  # of two files that both have a Close, the second holds it
        if name:
            candidates = names.named(file.columns, name)
        else:
            taken = names.named(file.columns, options.price_column or "")
            candidates = names.usual_variances([c for c in file.columns if c not in taken])
        if candidates:
            break
    else:
        if not name and len(files) == 1:
            return None
        file = files[-1]
    flags = "--variance, --volatility or --realised (for the VIX: --volatility COLUMN --percent)"
    role = f"variance {name!r}" if name else "variance"
    return file, names.only(candidates, file.table, role, flags)


def _variance(file: _Timed, column: Column, options: ReadingOptions) -> Series:
    words = names.words(column)
    if options.realised:
        return file.series(column, "realised variance", options.percent)
    if options.variance or (not options.volatility and words & names.VARIANCE):
        return file.series(column, "variance", options.percent)
    series = file.series(column, "volatility", options.percent)
    # The VIX is quoted in percent and has never been near 2, so less means a rescaled copy.
    if words & names.VIX and (series.values > 2).any():
        return replace(series, source=replace(series.source, percent=True))
    return series
