"""Finding the table in a CSV file: its separator, its header, and its first and last rows."""

import csv
import gzip
import io
import re
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jhmc.data.series import Rows, printable
from jhmc.errors import InputError

MAX_BYTES = 10**9  # after unzipping: some 15 million rows
MAX_COLUMNS = 1000
HEAD_LINES = 200  # the layout is read from these
FOOTER_LINES = 20
# Beside pandas' own: the empty cell, null, NaN, NA, n/a, #N/A and the like.
MISSING = [".", "-", "--", "ND"]

# How a number or a date starts: 12, -.5, $12, Jan 31, "Friday, January 31".
_VALUE = re.compile(
    r"\W*\d|(\w+,? )?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\W+\d", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Column:
    labels: tuple[str, ...]  # one from each header row
    cells: Any  # a pandas Series: numbers where pandas could read them all, else text

    @property
    def name(self) -> str:
        return " ".join(self.labels)


@dataclass(frozen=True)
class Table:
    file: str
    separator: str
    columns: list[Column]
    lines: Rows  # of each row, from 1
    footer: Rows  # lines of text below the table


def read_table(path: Path) -> Table:
    file = printable(path)
    text = _text(path, file)
    head = text[: 2**20].split("\n")[:HEAD_LINES]
    separator = next((s for s in "\t;|" if _separates(s, head)), ",")
    rows = [_cells(line, separator) for line in head]
    width = max(map(len, rows))
    if width > MAX_COLUMNS:
        raise InputError(f"{file} has over {MAX_COLUMNS} columns; give it one row for each date")
    start, key = _first_row(rows, file)
    labels = _labels(rows[:start], width)

    # Totals, credits and disclaimers below the table have no date or number where its rows do.
    end, footer = len(text), []
    line = text.count("\n") + 1
    for _ in range(FOOTER_LINES):
        cut = text.rfind("\n", 0, end)
        cells = _cells(text[cut + 1 : end][:10_000], separator)
        if key in _values(cells):
            break
        footer += [line] * any(cells)
        end, line = cut, line - 1

    body = text[sum(len(line) + 1 for line in head[:start]) : end].encode()
    del text
    frame = _parse(body, separator, width, start, file)
    lines = np.arange(len(frame)) + start + 1
    # Cells past the header's end mean that a separator stands inside a number.
    named = max(i for i, names in enumerate(labels) if names) + 1
    if (beyond := frame.iloc[:, named:].notna().any(axis=1).to_numpy()).any():
        raise _too_many_cells(file, lines[beyond.argmax()])
    columns = [Column(labels[i] or (f"#{i + 1}",), frame[i]) for i in range(named)]
    return Table(file, separator, columns, lines, np.array(footer[::-1], dtype=np.intp))


def _text(path: Path, file: str) -> str:
    too_large = InputError(f"{file} is over the limit of {MAX_BYTES:,} bytes; keep fewer rows")
    not_text = InputError(
        f"{file} is not UTF-8 text; save it as 'CSV UTF-8' (a gzipped file's name must end in .gz)"
    )
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large
        with opener(path, "rt", encoding="utf-8-sig") as stream:
            text: str = stream.read(MAX_BYTES + 1)
    except UnicodeDecodeError:
        raise not_text from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {file}: {cause}; give the path of a whole CSV") from None
    if len(text) > MAX_BYTES:
        raise too_large
    if "\0" in text:
        raise not_text
    if re.search(r"<(!doctype|html|head|body|\?xml)\b", text[:2000], re.IGNORECASE):
        raise InputError(f"{file} is a web page, not a table; download the CSV file itself")
    return text


def _cells(line: str, separator: str) -> list[str]:
    reader = csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def _values(cells: list[str]) -> list[int]:
    """Which cells look like numbers or dates."""
    return [i for i, cell in enumerate(cells) if _VALUE.match(cell)]


def _separates(separator: str, lines: list[str]) -> bool:
    """Whether most lines of data are split by `separator`. A comma may be a decimal one."""
    data = [cells for line in lines if _values(cells := _cells(line.strip(), separator))]
    return sum(len(cells) > 1 for cells in data) > len(data) / 2


def _first_row(rows: list[list[str]], file: str) -> tuple[int, int]:
    """The first row of data, and the first column that holds numbers or dates."""
    data = [found for row in rows if (found := _values(row))]
    if not data:
        raise InputError(f"{file} has no rows of numbers; export it again, with dates and prices")
    usual = data[len(data) // 2 :]  # past any notice
    key = int(np.bincount([found[0] for found in usual]).argmax())
    needed = max(1, min(map(len, usual)) - 1)  # an index column may have no name
    header = False
    for i, row in enumerate(rows):
        if key not in _values(row):
            header |= sum(map(bool, row)) - len(_values(row)) >= needed
        elif header:
            return i, key
    raise InputError(f"{file} has no header; add a first line of column names, such as Date,Close")


def _labels(above: list[list[str]], width: int) -> list[tuple[str, ...]]:
    """Each column's names, from the last row above the data and the full rows just before it."""
    while not any(above[-1]):
        above = above[:-1]
    block = above[-3:]
    while not all(map(any, block)):
        block = block[1:]
    full = max(sum(map(bool, row)) for row in block)
    header = [row for row in block[:-1] if sum(map(bool, row)) >= max(2, full - 1)] + block[-1:]
    return [
        tuple(name for row in header if i < len(row) and (name := printable(row[i][:100])))
        for i in range(width)
    ]


def _parse(body: bytes, separator: str, width: int, start: int, file: str) -> Any:
    try:
        # A column that is part numbers and part text is read again, cell by cell.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                io.BytesIO(body),
                sep=separator,
                names=range(width),
                index_col=False,
                na_values=MISSING,
                skipinitialspace=True,
                skip_blank_lines=False,  # so that rows keep their line numbers
            )
    except (pd.errors.ParserError, OverflowError) as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(file, start + int(found[1])) from None
        found = re.search(r"string starting at row (\d+)", str(error))
        cause = f"line {start + int(found[1]) + 1} leaves a quote open" if found else error
        raise InputError(f"{file}: {cause}; mend it or export the file again") from None


def _too_many_cells(file: str, line: int) -> InputError:
    return InputError(
        f"{file}, line {line}: more cells than the header has names; name every column, "
        "and write numbers with a decimal point and no commas"
    )
