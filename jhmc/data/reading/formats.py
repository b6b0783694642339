"""Opening a text file, a workbook or a Parquet file."""

import codecs
import csv
import gzip
import io
import zipfile
import zlib
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import webencodings

from jhmc.data.reading.layout import CsvText, find_table
from jhmc.data.reading.limits import (
    BLOCK,
    check_old_workbook,
    check_parquet,
    check_size,
    check_workbook,
)
from jhmc.data.reading.table import MAX_CELL, Column, FileTable
from jhmc.data.steps import MIN_STEPS
from jhmc.errors import InputError, require
from jhmc.text import printable

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
PARQUET = (".parquet", ".pq")
SOME_ENCODINGS = "such as gbk, cp932 or cp1252"


def read_table(path: Path, encoding: str, sheet: str | None, decimal: str | None) -> FileTable:
    file, suffix = printable(path), path.suffix.lower()
    try:
        check_size(file, path.stat().st_size)
        if suffix in PARQUET:
            return _parquet(path, file, decimal)
        if suffix in WORKBOOKS:
            return _workbook(path, file, sheet, decimal)
        return find_table(_text(path, file, encoding), file, "line", decimal)
    except (OSError, EOFError, zlib.error) as error:
        cause = printable(getattr(error, "strerror", None) or error)
        raise InputError(f"cannot read {file}: {cause}; give the path of a whole file") from None
    except UnicodeError as error:  # as of utf-16 with no mark, which takes utf-16-le
        raise InputError(f"cannot read {file}: {error}; give another --encoding") from None


def _text(path: Path, file: str, encoding: str) -> CsvText:
    try:
        "text".encode(encoding, "replace")  # Python has codecs, such as zip, that are not for text
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {printable(encoding)!r} is unknown; give one {SOME_ENCODINGS}"
        ) from None
    codec = webencodings.Encoding(encoding, codecs.lookup(encoding))
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as stream:
        # A byte-order mark wins. A stray byte becomes �, which no number contains.
        blocks, _ = webencodings.iter_decode(iter(lambda: stream.read(BLOCK), b""), codec)
        return _gather(blocks, file)


def _gather(blocks: Iterable[str], file: str) -> CsvText:
    body, head, tail = io.BytesIO(), "", deque[str](maxlen=2)
    for block in blocks:
        if "\0" in block:  # at which pandas would cut a number short
            raise InputError(
                f"{file} is not text; end its name in .xlsx, .xls, .parquet or .gz if it is one "
                "of those, or give its --encoding, or save it as 'CSV UTF-8'"
            )
        body.write(block.encode(errors="replace"))
        check_size(file, body.tell())
        head = head or block
        tail.append(block)
    return CsvText(body, head[:BLOCK], "".join(tail)[-BLOCK:])


def _workbook(path: Path, file: str, wanted: str | None, decimal: str | None) -> FileTable:
    """A sheet has the titles, header rows and totals of a CSV file, so it is read as one."""
    require("python_calamine", "data")
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        measure = check_workbook if zipfile.is_zipfile(path) else check_old_workbook
        measure(path, file)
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
    return find_table(_gather([text.getvalue()], file), file, "row", decimal, separator=",")


def _as_typed(cell: Any) -> Any:
    """Text on one line, and a whole number without the point that the reader gives it."""
    if isinstance(cell, str):
        return printable(cell[:MAX_CELL])
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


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


def _parquet(path: Path, file: str, decimal: str | None) -> FileTable:
    require("pyarrow", "data")
    from pyarrow import ArrowException, parquet

    try:
        about = parquet.read_metadata(path)
        check_parquet(about, file)
        # A text that repeats is stored once, and must stay so.
        texts = [leaf.path for leaf in about.schema if leaf.physical_type == "BYTE_ARRAY"]
        # On one thread: each would reserve memory, which a cluster's limit may not allow.
        with parquet.ParquetFile(path, read_dictionary=texts, pre_buffer=False) as opened:
            frame = opened.read(use_threads=False).to_pandas(use_threads=False)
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
    return FileTable(file, columns, np.arange(1, len(frame) + 1), decimal_marks=decimal or ".,")
