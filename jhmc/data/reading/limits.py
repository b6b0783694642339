"""Refusing a file that would not fit in memory, before it is laid out there."""

import io
import re
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from jhmc.errors import InputError, require

MAX_BYTES = 10**9  # once unpacked: some 15 million rows of text
MAX_CELLS = 40_000_000  # of a sheet or a Parquet file, which need not store the empty ones
MAX_COLUMNS = 1000
BLOCK = 2**20  # bytes: enough to show a file's layout, and few enough to stay in the cache

# In a sheet's XML: the column and the row of a filled cell, and the number of a shared text.
_COLUMN = re.compile(rb' r="([A-Z]{1,3})\d[^<>]*+(?<!/)>')
_LAST_ROW = re.compile(rb'(?s).* r="[A-Z]+(\d{1,9})"[^<>]*+(?<!/)>')
_SHARED = re.compile(rb't="s"[^<]*+<[\w:]+>(\d{1,9})<')


def check_size(file: str, size: int = 0, cells: int = 0, columns: int = 0) -> None:
    if size > MAX_BYTES:
        limit = f"{MAX_BYTES:,} bytes, unpacked; keep fewer rows or columns"
    elif cells > MAX_CELLS:
        limit = (
            f"{MAX_CELLS:,} cells, empty ones included; keep fewer rows or columns, and nothing "
            "far from the table"
        )
    elif columns > MAX_COLUMNS:
        limit = f"{MAX_COLUMNS} columns; give it one row for each date, and the columns to be used"
    else:
        return
    raise InputError(f"{file} is over the limit of {limit}")


def check_workbook(path: Path, file: str) -> None:
    """The reader lays a sheet out in full: every empty cell, and each shared text at each use."""
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        check_size(file, size := sum(part.file_size for part in parts))
        lengths = _shared_lengths(archive)
        for part in parts:
            filled = height = width = 0
            with archive.open(part) as stream:  # which fails if the size was understated
                for xml in iter(partial(stream.read, BLOCK), b""):
                    size += lengths.take(list(map(int, _SHARED.findall(xml))), mode="clip").sum()
                    filled += xml.count(b"v>") // 2  # since cells need not say where they are
                    if last := _LAST_ROW.match(xml):
                        height = max(height, int(last[1]))
                        width = max(width, *map(_column_number, set(_COLUMN.findall(xml))), 0)
                    check_size(file, size, max(filled, height * width))


def check_old_workbook(path: Path, file: str) -> None:
    """The reader lays out all the sheets of an .xls file at once. xlrd can count without that."""
    require("xlrd", "data")
    import xlrd

    cells = 0
    with (
        suppress(Exception),  # a damaged file is for the reader to name
        xlrd.open_workbook(path, io.StringIO(), on_demand=True, ragged_rows=True) as book,
    ):
        for sheet in book:
            cells += sheet.nrows * sheet.ncols
            if cells > MAX_CELLS:
                break
            book.unload_sheet(sheet.name)
    check_size(file, cells=cells)


def _shared_lengths(archive: zipfile.ZipFile) -> Any:
    names = [name for name in archive.namelist() if name.lower().endswith("sharedstrings.xml")]
    xml = archive.read(names[0]) if names else b""
    ends = np.fromiter((text.end() for text in re.finditer(rb"</(\w+:)?si>", xml)), np.int64)
    return np.diff(ends, prepend=0, append=len(xml))


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def check_parquet(about: Any, file: str) -> None:
    """From the file's own account of its columns."""
    check_size(file, columns=about.num_columns)
    size = cells = 0
    for group in map(about.row_group, range(about.num_row_groups)):
        for i, column in enumerate(about.schema):
            chunk = group.column(i)
            size += max(chunk.total_uncompressed_size, chunk.num_values * column.length)
            cells += chunk.num_values
    check_size(file, size, cells)
