"""A workbook's sheet as the CSV text that a spreadsheet would save it as."""

import csv
import io
import warnings
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from jhmc.data.reading.limits import check_old_workbook, check_size, check_workbook
from jhmc.data.reading.table import MAX_CELL
from jhmc.data.steps import MIN_ROWS
from jhmc.errors import InputError, require
from jhmc.text import printable

_OLD_FORMAT = b"\xd0\xcf\x11\xe0"  # how an .xls file starts, whatever its name


class Sheet(NamedTuple):
    name: str  # for messages, with the file's
    text: str
    number_format: Callable[[int, int], str]  # of the cell in a row and a column, from 1


def read_sheet(path: Path, file: str, wanted: str | None) -> Sheet:
    require("python_calamine", "data")
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as stream:
            old = stream.read(len(_OLD_FORMAT)) == _OLD_FORMAT
            measure = check_old_workbook if old else check_workbook
            measure(path, file)
            stream.seek(0)
            book = CalamineWorkbook.from_filelike(stream)
        name = _sheet_name(book, file, wanted)
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        _unmerge(rows, sheet.merged_cell_ranges, file)
    except (CalamineError, zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(
            f"cannot read {file} as a workbook ({printable(error)}); save it again as .xlsx with "
            "no password, or end its name in .csv if it is text"
        ) from None
    if len(book.sheet_names) > 1:
        file = f"{file}, sheet {printable(name)!r}"
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_typed, row) for row in rows)
    return Sheet(file, text.getvalue(), partial(_old_format if old else _format, path, name))


def _sheet_name(book: Any, file: str, wanted: str | None) -> str:
    """The sheet that is asked for, or else the only one that is long enough for a fit."""
    names: list[str] = book.sheet_names
    if wanted is not None:
        matches = [name for name in names if name.casefold() == wanted.casefold()]
        matches = matches or [name for i, name in enumerate(names, 1) if str(i) == wanted]
    elif len(names) > 1:
        load = partial(book.get_sheet_by_name, load_merged_cells=False)
        matches = [name for name in names if load(name).height >= MIN_ROWS]
    else:
        matches = names
    if len(matches) != 1:
        sheets = ", ".join(f"{i} {printable(name)!r}" for i, name in enumerate(names[:20], 1))
        raise InputError(f"{file} has the sheets {sheets}; choose one with --sheet NAME")
    return matches[0]


def _unmerge(rows: list[list[Any]], ranges: list[Any], file: str) -> None:
    """Repeat a merged name or date in each of its cells. A title, alone in its row, stays one."""
    filled = size = 0
    for (first_row, first_column), (last_row, last_column) in ranges:
        block, columns = rows[first_row : last_row + 1], slice(first_column, last_column + 1)
        cells = block[0][columns] if block else []
        if not cells or isinstance(cells[0], float) or block[0].count("") >= len(block[0]) - 1:
            continue
        filled += len(block) * len(cells)
        size += len(block) * len(cells) * len(str(cells[0])[:MAX_CELL])
        check_size(file, size, filled)
        for row in block:
            row[columns] = cells[:1] * len(cells)


def _as_typed(cell: Any) -> Any:
    """Text on one line, and a whole number without the point that the reader gives it."""
    if isinstance(cell, str):
        return printable(cell[:MAX_CELL])
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _format(path: Path, sheet: str, row: int, column: int) -> str:
    """calamine reads the values many times faster than openpyxl, but gives no formats."""
    require("openpyxl", "data")
    import openpyxl

    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # of its styles
        try:
            book = openpyxl.load_workbook(stream, read_only=True)
            return book[sheet].cell(row, column).number_format or ""
        except Exception as error:  # it has no error class of its own for a damaged file
            raise InputError(
                f"cannot tell whether the cells of {printable(path)} are formatted as percent "
                f"({printable(error)}); save it again as .xlsx or CSV"
            ) from None


def _old_format(path: Path, sheet: str, row: int, column: int) -> str:
    import xlrd

    with xlrd.open_workbook(path, io.StringIO(), formatting_info=True, on_demand=True) as book:
        style = book.xf_list[book.sheet_by_name(sheet).cell_xf_index(row - 1, column - 1)]
        return book.format_map[style.format_key].format_str or ""
