"""Opening a text file, a workbook or a Parquet file, within the limits of size."""

import codecs
import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import webencodings

from jhmc.data.reading.layout import MAX_COLUMNS, CsvText, find_table
from jhmc.data.reading.table import MAX_CELL, Column, FileTable
from jhmc.data.steps import MIN_STEPS
from jhmc.errors import InputError, require
from jhmc.text import printable

MAX_BYTES = 10**9  # once unpacked: some 15 million rows of text
MAX_CELLS = 40_000_000  # of a workbook or Parquet file, which need not store the empty ones
WORKBOOKS = (".xlsx", ".xlsm", ".xls")
PARQUET = (".parquet", ".pq")

_BLOCK = 2**20  # bytes: enough to show a file's layout, and few enough to stay in the cache
_FILLED_CELL = re.compile(rb' r="([A-Z]+)(\d{1,12})"[^<>]*+(?<!/)>')  # of a sheet's XML


def read_table(path: Path, encoding: str, sheet: str | None, decimal: str | None) -> FileTable:
    file, suffix = printable(path), path.suffix.lower()
    try:
        _check_size(file, path.stat().st_size)
        if suffix in PARQUET:
            return _parquet(path, file)
        if suffix in WORKBOOKS:
            return _workbook(path, file, sheet, decimal)
        return find_table(_text(path, file, encoding), file, "line", decimal)
    except (OSError, EOFError, zlib.error) as error:
        cause = printable(getattr(error, "strerror", None) or error)
        raise InputError(f"cannot read {file}: {cause}; give the path of a whole file") from None


def _check_size(file: str, size: int, cells: int = 0) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{file} is over the limit of {MAX_BYTES:,} bytes, unpacked; keep fewer rows or columns"
        )
    if cells > MAX_CELLS:
        raise InputError(
            f"{file} is over the limit of {MAX_CELLS:,} cells, empty ones included; "
            "keep fewer rows or columns, and nothing far from the table"
        )


def _text(path: Path, file: str, encoding: str) -> CsvText:
    try:
        "text".encode(encoding, "replace")  # Python has codecs, such as zip, that are not for text
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {printable(encoding)!r} is unknown; give one such as gbk, cp932 or cp1252"
        ) from None
    codec = webencodings.Encoding(encoding, codecs.lookup(encoding))
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as stream:
        # A byte-order mark wins. A stray byte becomes �, which no number contains.
        blocks, _ = webencodings.iter_decode(iter(lambda: stream.read(_BLOCK), b""), codec)
        return _gather(blocks, file)


def _gather(blocks: Iterable[str], file: str) -> CsvText:
    body, head, tail = io.BytesIO(), "", deque[str](maxlen=2)
    for block in blocks:
        if "\0" in block:
            raise InputError(
                f"{file} is not text; end its name in .xlsx, .xls, .parquet or .gz if it is one "
                "of those, or give its --encoding, or save it as 'CSV UTF-8'"
            )
        body.write(block.encode(errors="replace"))
        _check_size(file, body.tell())
        head = head or block
        tail.append(block)
    return CsvText(body, head[:_BLOCK], "".join(tail)[-_BLOCK:])


def _workbook(path: Path, file: str, wanted: str | None, decimal: str | None) -> FileTable:
    """A sheet has the titles, header rows and totals of a CSV file, so it is read as one."""
    require("python_calamine", "data")
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            _check_unpacked(path, file)
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        name = _sheet_name(book, file, wanted)
        rows = _sheet(book, name).to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(
            f"cannot read {file} as a workbook ({printable(error)}); save it again as .xlsx with "
            "no password, or end its name in .csv if it is text"
        ) from None
    if len(book.sheet_names) > 1:
        file = f"{file}, sheet {printable(name)!r}"
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_typed, row) for row in rows)
    return find_table(_gather([text.getvalue()], file), file, "row", decimal)


def _as_typed(cell: Any) -> Any:
    """Text on one line, and a whole number without the point that the reader gives it."""
    if isinstance(cell, str):
        return printable(cell[:MAX_CELL])
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _check_unpacked(path: Path, file: str) -> None:
    """The reader lays a sheet out in full: every empty cell, and each shared text at each use."""
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        _check_size(file, sum(part.file_size for part in parts))
        longest = uses = 0
        for part in parts:
            with archive.open(part) as stream:
                xml = stream.read(part.file_size + 1)  # which fails if the size was understated
            if "sharedstrings" in part.filename.lower():
                longest = max(map(len, xml.split(b"si>")))
            uses += xml.count(b't="s"')
            letters, height = {b""}, 0
            for cell in _FILLED_CELL.finditer(xml):
                letters.add(cell[1])
                height = max(height, int(cell[2]))
            _check_size(file, longest * uses, height * max(map(_column_number, letters)))


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[:-9:-1]))


def _sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _sheet_name(book: Any, file: str, wanted: str | None) -> str:
    """The sheet that is asked for, or else the only one that is long enough for a fit."""
    names: list[str] = book.sheet_names
    if wanted is not None:
        found = [name for name in names if name.casefold() == wanted.casefold()]
        found = found or [name for i, name in enumerate(names, 1) if str(i) == wanted]
    elif len(names) > 1:
        found = [name for name in names if _sheet(book, name).height > MIN_STEPS]
    else:
        found = names
    if len(found) != 1:
        sheets = ", ".join(f"{i} {printable(name)!r}" for i, name in enumerate(names[:20], 1))
        raise InputError(f"{file} has the sheets {sheets}; choose one with --sheet NAME")
    return found[0]


def _parquet(path: Path, file: str) -> FileTable:
    require("pyarrow", "data")
    from pyarrow import ArrowException, parquet

    try:
        about = parquet.read_metadata(path)
        leaves = list(about.schema)
        if len(leaves) > MAX_COLUMNS:
            raise InputError(f"{file} has over {MAX_COLUMNS} columns; keep only those to be used")
        chunks = [
            (about.row_group(group).column(i), leaf.length)
            for group in range(about.num_row_groups)
            for i, leaf in enumerate(leaves)
        ]
        size = sum(max(c.total_uncompressed_size, c.num_values * width) for c, width in chunks)
        _check_size(file, size, sum(chunk.num_values for chunk, _ in chunks))
        # A text that repeats is stored once, and must stay so.
        texts = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
        frame = pd.read_parquet(path, engine="pyarrow", read_dictionary=texts)
    except InputError:
        raise
    except (ArrowException, ValueError, KeyError) as error:  # the last two, of damaged names
        raise InputError(
            f"cannot read {file} as Parquet ({printable(error)}); write it again"
        ) from None
    if frame.index.names != [None] or frame.index.dtype.kind not in "iu":
        names = [name or "" for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    columns = []
    for number, (name, cells) in enumerate(frame.reset_index(drop=True).items(), 1):
        parts = name if isinstance(name, tuple) else (name,)
        labels = tuple(text for part in parts if (text := printable(str(part)[:MAX_CELL])))
        if cells.dtype.kind not in "fiuM":
            cells = cells.map(lambda cell: str(cell)[:MAX_CELL], "ignore").astype(object)
        columns.append(Column(number, labels, cells))
    return FileTable(file, columns, np.arange(1, len(frame) + 1))
