"""Finding the table in a CSV file: its separator, its header, and its first and last rows."""

import csv
import gzip
import io
import re
import warnings
import zlib
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jhmc.data.series import Rows
from jhmc.errors import InputError
from jhmc.text import decode, printable

MAX_BYTES = 10**9  # after unzipping: some 15 million rows
MAX_COLUMNS = 1000
END_LINES, END_BYTES = 200, 2**22  # the layout is read from this much of each end
# Beside pandas' own: the empty cell, null, NaN, NA, n/a, #N/A and the like.
MISSING = [".", "-", "--", "ND"]

# How a number or a date starts: 12, -.5, $12, Jan 31, "Friday, January 31".
_VALUE = re.compile(
    r"\W*\d|(\w+,? )?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\W+\d", re.IGNORECASE
)
# Long files have times like this, and making a string of each would be most of their cost.
_STAMP, _STAMP_BYTES = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?"), "S40"
_DECIMAL = re.compile(r"-?\d+[.,]\d+")


@dataclass(frozen=True, eq=False)
class Column:
    labels: tuple[str, ...]  # one from each header row
    cells: Any  # a pandas Series: numbers or times where all are plain ones, else text

    @property
    def name(self) -> str:
        return " ".join(self.labels)

    def starts_like(self, pattern: re.Pattern[str] = _VALUE) -> bool:
        """Whether one of the first filled cells matches: by default, as a number or date."""
        return any(pattern.match(str(cell)) for cell in self.cells.iloc[:1000].dropna().iloc[:3])


@dataclass(frozen=True)
class Table:
    file: str
    separator: str
    columns: list[Column]
    lines: Rows  # of each row, from 1
    footer: Rows  # lines of text below the table


def read_table(path: Path) -> Table:
    file = printable(path)
    return _table(_content(path, file), file)


def _content(path: Path, file: str) -> bytes:
    too_large = InputError(f"{file} is over the limit of {MAX_BYTES:,} bytes; keep fewer rows")
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large
        with opener(path, "rb") as stream:
            content: bytes = stream.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {file}: {cause}; give the path of a whole CSV") from None
    if len(content) > MAX_BYTES:
        raise too_large
    if not content.isascii():  # which would come back unchanged, after two copies
        content = decode(content).encode()
    if b"\0" in content:
        raise InputError(
            f"{file} is not text; save it as 'CSV UTF-8' (a gzipped file's name must end in .gz)"
        )
    if re.search(rb"<(!doctype|html|head|body|\?xml)\b", content[:2000], re.IGNORECASE):
        raise InputError(f"{file} is a web page, not a table; download the CSV file itself")
    return content


def _table(content: bytes, file: str) -> Table:
    """Only the two ends are looked at here. The rows between go to pandas uncopied."""
    head = content[:END_BYTES].splitlines(keepends=True)[:END_LINES]
    separator = next((s for s in "\t;|" if _separates(s, head)), ",")
    rows = [_cells(line, separator) for line in head]
    width = max(map(len, rows), default=0)
    if width > MAX_COLUMNS:
        raise InputError(f"{file} has over {MAX_COLUMNS} columns; give it one row for each date")
    start, key = _first_row(rows, file)
    labels = _labels(rows[:start], width)
    body = io.BytesIO(content)
    body.seek(sum(map(len, head[:start])))

    # Totals, credits and disclaimers below the table have no date or number where its rows do.
    tail = content[-END_BYTES:].splitlines(keepends=True)[: -END_LINES - 1 : -1]
    below = list(takewhile(lambda line: key not in _values(_cells(line, separator)), tail))[::-1]
    if below:
        body.truncate(len(content) - sum(map(len, below)))
    stamps = [i for i, cell in enumerate(rows[start]) if _STAMP.fullmatch(cell)]
    frame = _parse(body, separator, width, stamps, start, file)
    for i in stamps:
        frame[i] = _stamps(np.asarray(frame[i], _STAMP_BYTES))
    lines = np.arange(start + 1, start + 1 + len(frame))
    footer = np.flatnonzero([any(_cells(line, separator)) for line in below])
    footer += start + 1 + len(frame)

    # Cells past the header's end mean that a separator stands inside a number.
    named = max(i for i, names in enumerate(labels) if names) + 1
    if named < width and (beyond := frame.iloc[:, named:].notna().any(axis=1).to_numpy()).any():
        raise _too_many_cells(file, lines[beyond.argmax()])
    # A blank line is no row, except in a lone column, where it is a missing value.
    if named > 1 and frame[width - 1].hasnans:
        empty = np.flatnonzero(frame.isna().all(axis=1))
        written = content.splitlines() if len(empty) else []
        blank = [i for i in empty if not written[start + i].strip()]
        frame, lines = frame.drop(index=blank).reset_index(drop=True), np.delete(lines, blank)
    columns = [Column(labels[i] or (f"#{i + 1}",), frame[i]) for i in range(named)]
    return Table(file, separator, columns, lines, footer)


def _cells(line: bytes, separator: str) -> list[str]:
    text = line.decode(errors="replace").rstrip("\r\n")[:100_000]
    reader = csv.reader([text], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def _values(cells: list[str]) -> list[int]:
    """Which cells look like numbers or dates."""
    return [i for i, cell in enumerate(cells) if _VALUE.match(cell)]


def _separates(separator: str, lines: list[bytes]) -> bool:
    """Whether most lines of data are split by `separator`. A comma may be a decimal one."""
    data = [cells for line in lines if _values(cells := _cells(line.strip(), separator))]
    return sum(len(cells) > 1 for cells in data) > len(data) / 2


def _first_row(rows: list[list[str]], file: str) -> tuple[int, int]:
    """The first row of data, and the first column that holds numbers or dates."""
    data = [found for row in rows if (found := _values(row))]
    if not data:
        raise InputError(f"{file} has no rows of numbers; export it again, with dates and prices")
    usual = data[len(data) // 2 :]  # past any notice
    key, size = int(np.bincount([found[0] for found in usual]).argmax()), min(map(len, usual))
    header = False
    for i, row in enumerate(rows):
        values = _values(row)
        if key not in values:
            # An index column may have no name.
            header |= sum(map(bool, row)) - len(values) >= max(1, size - 1)
        elif header and len(row) >= min(2, size):
            # A faulty first cell must not pass its row off as part of the header.
            return i - (i > 1 and any(map(_DECIMAL.fullmatch, rows[i - 1]))), key
    raise InputError(f"{file} has no header; add a first line of column names, such as Date,Close")


def _labels(above: list[list[str]], width: int) -> list[tuple[str, ...]]:
    """Each column's names, from the last row above the data and the full rows just before it."""
    *upper, last = [i for i, row in enumerate(above) if any(row)][-3:]
    filled = [sum(map(bool, row)) for row in above]
    full = max(2, max(filled[i] for i in (*upper, last)) - 1)
    # A blank line ends a notice, unless the names are yet to be found, as above Yahoo's "Date,,,".
    upper = [i for i in upper if filled[i] >= full and (all(filled[i:last]) or filled[last] < full)]
    header = [above[i] for i in (*upper, last)]
    return [
        tuple(name for row in header if i < len(row) and (name := printable(row[i][:100])))
        for i in range(width)
    ]


def _parse(
    body: io.BytesIO, separator: str, width: int, stamps: list[int], start: int, file: str
) -> Any:
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            # A column that is part numbers and part text is read again, cell by cell.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            return pd.read_csv(
                body,
                sep=separator,
                names=range(width),
                index_col=False,
                dtype=dict.fromkeys(stamps, _STAMP_BYTES),
                na_values=MISSING,
                skipinitialspace=True,
                skip_blank_lines=False,  # so that rows keep their line numbers
            )
    except pd.errors.ParserWarning:
        raise _too_many_cells(file, start + 1) from None
    except (pd.errors.ParserError, OverflowError) as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(file, start + int(found[1])) from None
        found = re.search(r"string starting at row (\d+)", str(error))
        cause = f"line {start + int(found[1]) + 1} leaves a quote open" if found else error
        raise InputError(f"{file}: {cause}; mend it or export the file again") from None


def _stamps(cells: Any) -> Any:
    """ISO times as datetime64, or as text if any is not one. numpy warns of a time zone."""
    with warnings.catch_warnings(action="error"), suppress(ValueError, Warning):
        # Not astype, which crashes the process on a faulty cell of a long array (numpy 2.0 to 2.4).
        parts = np.array_split(cells, 100)
        return np.concatenate([np.array(part.tolist(), "M8[us]") for part in parts])
    return [cell.decode(errors="replace") or None for cell in cells.tolist()]


def _too_many_cells(file: str, line: int) -> InputError:
    return InputError(
        f"{file}, line {line}: more cells than the header has names; name every column, "
        "and write numbers with a decimal point and no commas"
    )
