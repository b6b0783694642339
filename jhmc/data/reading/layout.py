"""Finding the table in CSV text: its separator, its header, and its first and last rows."""

import csv
import io
import re
import warnings
from itertools import islice, takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jhmc.data.reading.limits import BLOCK, check_size
from jhmc.data.reading.table import DAY, MAX_CELL, MISSING, VALUE, Column, FileTable
from jhmc.errors import InputError
from jhmc.text import printable

END_LINES = 200  # the layout is read from this many at each end

_STAMP = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?")  # which pandas reads fastest
_DECIMAL = re.compile(r"-?\d+[.,]\d+")
# A line, which goes on past a line break within a quoted name.
_RECORD = re.compile(r'(?:(?<![^,;|\t\r\n])"[^"]{0,100}"|[^\r\n])*+(?:\r\n?|\n|\Z)')
_LINE_BREAK = re.compile(r"\r\n?|\n")
_WEB_PAGE = re.compile(r"<(!doctype|html|head|body|\?xml)\b", re.IGNORECASE)


class CsvText(NamedTuple):
    """Only the two ends are looked at here. The rows between go to pandas."""

    body: io.BytesIO  # all of it, in UTF-8
    head: str
    tail: str


def find_table(
    text: CsvText, file: str, row_word: str, decimal: str | None, separator: str | None = None
) -> FileTable:
    if _WEB_PAGE.search(text.head[:2000]):
        raise InputError(f"{file} is a web page, not a table; download the CSV file itself")
    if separator is None:
        text = _with_tabs_for_spaces(text)
    head = [line[0] for line in islice(_RECORD.finditer(text.head), END_LINES) if line[0]]
    separator = separator or next((s for s in "\t;|" if _separates(s, head)), ",")
    rows = [_cells(line, separator) for line in head]
    width = max(map(len, rows), default=0)
    check_size(file, columns=width)
    start, key, has_header = _first_row(rows, file)
    labels = _labels(rows[:start], rows[start:], width) if has_header else [()] * width

    # Totals, credits and disclaimers below the table have no date or number where its rows do.
    tail = io.StringIO(text.tail, newline="").readlines()[: -END_LINES - 1 : -1]
    last_rows = [_cells(line, separator) for line in tail]
    below = tail[: len(list(takewhile(lambda row: key not in _values(row), last_rows)))][::-1]
    body = text.body
    body.truncate(body.seek(0, io.SEEK_END) - len("".join(below).encode(errors="replace")))
    above = "".join(head[:start])
    body.seek(len(above.encode(errors="replace")))
    lines_above = len(_LINE_BREAK.findall(above))
    stamps = [i for i, cell in enumerate(rows[start]) if _STAMP.fullmatch(cell)]
    marks = decimal or (",." if separator == ";" else ".,")
    # pandas is much faster with the right mark. With the wrong one it leaves the cells as text.
    mark = decimal or (marks[0] if any("," in cell for cell in rows[start]) else ".")
    # In a column of text, NA is a ticker.
    valued = {i for row in (*rows[start:], *last_rows) for i in _values(row)}
    missing = [MISSING if i in valued else [""] for i in range(width)]
    frame = _parse(body, separator, mark, missing, stamps, lines_above, file)
    lines = lines_above + 1 + np.arange(len(frame))
    footer = np.flatnonzero([any(_cells(line, separator)) for line in below])
    footer += lines_above + 1 + len(frame)

    # Cells past the header's end mean that a separator stands inside a number.
    named = max((i + 1 for i, names in enumerate(labels) if names), default=len(rows[start]))
    if named < width and (beyond := frame.iloc[:, named:].notna().any(axis=1).to_numpy()).any():
        raise _too_many_cells(file, lines[beyond.argmax()])
    # A blank line is no row, except in a lone column, where it is a missing value.
    if named > 1 and frame[width - 1].hasnans:
        empty = np.flatnonzero(frame.isna().all(axis=1))
        written = body.getvalue().splitlines() if len(empty) else []
        blank = [i for i in empty if not written[lines_above + i].strip()]
        frame, lines = frame.drop(index=blank).reset_index(drop=True), np.delete(lines, blank)
    columns = [Column(i + 1, labels[i], frame[i]) for i in range(named)]
    return FileTable(file, columns, lines, row_word, footer, marks)


def _with_tabs_for_spaces(text: CsvText) -> CsvText:
    """Columns that are lined up with spaces, or with tabs and spaces, as tab-separated ones."""
    lines = [line for line in text.head.splitlines()[:END_LINES] if line.strip()]
    usual = lines[len(lines) // 2].strip() if lines else ""
    width = len(usual.split())
    if width < 2 or not any(map(_is_date, usual.split())):
        return text
    if "\t" in usual:  # then one space may stand within a cell
        gap = re.compile(rb"[ \t]{2,}|\t")
        plain_cells = usual.count("\t") + 1 >= width
        spaced = plain_cells and bool(re.search(rb"  (?<=\d  )", text.body.getvalue()))
    else:
        gap = re.compile(rb"[ \t]+")
        spaced = not re.search(r"[,;|]|:\d\d$", usual)  # nor a lone date and time
    if not spaced:
        return text

    def with_tabs(line: bytes) -> bytes:
        cells = gap.split(line.strip())
        return b"\t".join(cells) if len(cells) == width else line

    body = b"\n".join(map(with_tabs, text.body.getvalue().splitlines()))
    head, tail = (end.decode(errors="ignore") for end in (body[:BLOCK], body[-BLOCK:]))
    return CsvText(io.BytesIO(body), head, tail)


def _cells(line: str, separator: str) -> list[str]:
    line = _LINE_BREAK.sub(" ", line.rstrip("\r\n")[:100_000])
    reader = csv.reader([line], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def _values(cells: list[str]) -> list[int]:
    """Which cells look like numbers or dates."""
    return [i for i, cell in enumerate(cells) if VALUE.match(cell)]


def _separates(separator: str, lines: list[str]) -> bool:
    """Whether most lines of data are split by `separator`. A comma may be a decimal one."""
    data = [cells for line in lines if _values(cells := _cells(line.strip(), separator))]
    return sum(len(cells) > 1 for cells in data) > len(data) / 2


def _first_row(rows: list[list[str]], file: str) -> tuple[int, int, bool]:
    """The first row of data, the column that marks such rows, and whether names come first."""
    data = [row for row in rows if _values(row)]
    if not data:
        raise InputError(f"{file} has no rows of numbers; export it again, with dates and prices")
    usual = data[len(data) // 2 :]  # past any notice
    key = int(np.bincount([_key(row) for row in usual]).argmax())
    size = min(len(_values(row)) for row in usual)
    like_data = [key in _values(row) and len(row) >= min(2, size) for row in rows]
    # An index column may have no name.
    like_names = [
        key not in _values(row) and sum(map(bool, row)) - len(_values(row)) >= max(1, size - 1)
        for row in rows
    ]
    # Names stand above most of the data. Text further down is a faulty row, or a footer.
    last = np.flatnonzero(like_data)[(sum(like_data) - 1) // 2] if any(like_data) else 0
    header = next((i for i in range(last) if like_names[i]), -1)
    start = next((i for i in range(header + 1, last) if like_data[i]), last)
    # A faulty first cell must not pass its row off as part of the header.
    before = rows[start - 1] if start else []
    failed_formula = _values(before) and key < len(before) and before[key].startswith("#")
    if failed_formula or any(map(_DECIMAL.fullmatch, before)):
        start -= 1
    return int(start), key, 0 <= header < start


def _key(row: list[str]) -> int:
    """The date, or else the first number. Some tickers, such as 0700.HK, start like one."""
    values = _values(row)
    return next((i for i in values if _is_date(row[i])), values[0])


def _is_date(cell: str) -> bool:
    return bool(DAY.match(cell) or re.fullmatch(r"(19|20)\d{6}", cell))


def _labels(above: list[list[str]], data: list[list[str]], width: int) -> list[tuple[str, ...]]:
    """Each column's names, from the last row above the data and the full rows just before it."""
    *upper, last = [i for i, row in enumerate(above) if any(row)][-3:]
    filled = [sum(map(bool, row)) for row in above]
    full = max(2, max(filled[i] for i in (*upper, last)) - 1)
    # A blank line ends a notice, unless the names are yet to be match, as above Yahoo's "Date,,,".
    upper = [i for i in upper if filled[i] >= full and (all(filled[i:last]) or filled[last] < full)]
    header = [above[i] for i in (*upper, last)]
    if _lacks_first_name(header[-1], data[:20]):
        header = [["", *row] for row in header]
    return [
        tuple(name for row in header if i < len(row) and (name := printable(row[i][:MAX_CELL])))
        for i in range(width)
    ]


def _lacks_first_name(names: list[str], data: list[list[str]]) -> bool:
    """As R writes a table. A comma within a number adds a cell too, but after a whole number."""
    rows = [row for row in data if any(row)]
    return (
        all(len(row) == len(names) + 1 for row in rows)
        and any(row[-1] for row in rows)
        and any(_DECIMAL.fullmatch(row[1]) for row in rows)
        and not re.search("dat|day|time|^$", names[0], re.IGNORECASE)
    )


def _parse(
    body: io.BytesIO,
    separator: str,
    decimal: str,
    missing: list[list[str]],
    stamps: list[int],
    lines_above: int,
    file: str,
) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # of mixed cells, which are read again
            warnings.simplefilter("error", pd.errors.ParserWarning)
            return pd.read_csv(
                body,
                sep=separator,
                decimal=decimal,
                names=range(len(missing)),
                index_col=False,
                parse_dates=stamps,
                date_format="ISO8601",
                na_values=dict(enumerate(missing)),
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,  # so that rows keep their line numbers
            )
    except pd.errors.ParserWarning:
        raise _too_many_cells(file, lines_above + 1) from None
    except (ValueError, OverflowError) as error:
        if match := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(file, lines_above + int(match[1])) from None
        match = re.search(r"string starting at row (\d+)", str(error))
        cause = f"line {lines_above + int(match[1]) + 1} leaves a quote open" if match else error
        raise InputError(f"{file}: {cause}; mend it or export the file again") from None


def _too_many_cells(file: str, line: int) -> InputError:
    return InputError(
        f"{file}, line {line}: more cells than the first line has; name every column, "
        "and write numbers with a decimal point and no commas"
    )
