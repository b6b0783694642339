"""The rows that are asked for: one ticker, one simulated path, or the dates between two."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jhmc.data.reading.columns import named, time_columns, words
from jhmc.data.reading.table import Column, FileTable
from jhmc.data.series import Timeline, label, listing, moment
from jhmc.errors import InputError
from jhmc.text import printable

_SYMBOL = {"symbol", "ticker", "tic", "permno", "ric", "isin", "code", "id", "name", "asset"}
_MAX_LISTED = 12


def one_path(table: FileTable, path: int | None) -> FileTable:
    """The rows of one of the sample paths that `jhmc paths` wrote."""
    columns = [c for c in named(table.columns, "path") if c.numeric]
    if not columns:
        if path is not None:
            raise InputError(f"{table.file} has no column of path numbers; leave out --path")
        return table
    numbers = columns[0].cells
    low, high = numbers.min(), numbers.max()
    if path is None and not low < high:
        return table
    keep = numbers.isin([path]).to_numpy()
    if not keep.any():
        raise InputError(f"{table.file} holds paths {low:g} to {high:g}; choose one with --path N")
    return table.take(keep)


def one_ticker(table: FileTable, ticker: str | None, date: str | None, must: bool) -> FileTable:
    """One asset's rows of a long file, or its columns of a wide one. `must`: it has to be there."""
    symbols = [c for c in table.columns if words(c) & _SYMBOL]
    symbols += [c for c in table.columns if c.first and not c.starts_like() and c not in symbols]
    times = [column for column in time_columns(table, date) if column]
    if ticker is not None:
        for column in symbols:
            mine = [cell for cell in _distinct(column) if _spelling(cell) == _spelling(ticker)]
            if mine:
                rest = replace(table, columns=[c for c in table.columns if c is not column])
                return rest.take(column.cells.isin(mine).to_numpy())
        if own := [c for c in table.columns if _spelling(ticker) in map(_spelling, c.labels)]:
            return replace(table, columns=[*times, *own])

    must &= ticker is not None
    for column in symbols:
        if must or _tells_rows_apart(column, times):
            cells = _distinct(column)
            tickers = listing((printable(str(c)[:30]) for c in cells), len(cells), _MAX_LISTED)
            raise InputError(
                f"{table.file}, column {column.name!r} holds {tickers}; "
                "choose one with --ticker SYMBOL"
            )
    if must:
        raise InputError(f"{table.file} has no ticker {printable(ticker)!r}; leave out --ticker")
    return table


def _distinct(column: Column) -> list[Any]:
    return column.cells.dropna().unique().tolist()


def _spelling(symbol: Any) -> str:
    """A code such as 000001 may have been read as a number."""
    return str(symbol).strip().casefold().removesuffix(".0").lstrip("0")


def _tells_rows_apart(column: Column, times: list[Column]) -> bool:
    """Whether it separates rows of the same date. A symbol that merely changed one day does not."""
    if not 1 < column.cells.nunique() <= len(column.cells) / 2:
        return False
    if not times:
        return bool(words(column) & _SYMBOL)
    keys = pd.DataFrame({c.number: c.cells for c in (*times, column)})
    return bool(keys.iloc[:, :-1].duplicated().sum() > keys.duplicated().sum())


def between(timeline: Timeline, file: str, start: str | None, end: str | None) -> Any:
    """Which rows lie from `start` to `end`, both included: the end 2020 takes in all that year."""
    if timeline.kind != "dates":
        raise InputError(f"{file} has no dates; name them with --date, or drop --from and --to")
    times = timeline.times
    outside = np.zeros(len(times), bool)
    if start is not None:
        outside |= times < moment(start, "--from")
    if end is not None:
        outside |= times >= moment(end, "--to") + 1
    known = times[~np.isnat(times)]
    if len(known) and outside.sum() == len(known):
        raise InputError(
            f"{file} has no row in that time; give --from and --to within "
            f"{label(known.min())} to {label(known.max())}"
        )
    return ~outside
