"""Opening a text file, a workbook or a Parquet file."""

import codecs
import gzip
import io
import warnings
import zipfile
import zlib
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import webencodings

from jhmc.data.reading.layout import CsvText, find_table
from jhmc.data.reading.limits import BLOCK, check_parquet, check_size
from jhmc.data.reading.table import MAX_CELL, Column, FileTable
from jhmc.data.reading.workbooks import read_sheet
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
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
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
    with _unpacked(path, file) as stream:
        # A byte-order mark wins. A stray byte becomes �, which no number contains.
        blocks, _ = webencodings.iter_decode(iter(lambda: stream.read(BLOCK), b""), codec)
        return _gather(blocks, file)


def _unpacked(path: Path, file: str) -> IO[bytes] | gzip.GzipFile:
    suffix = path.suffix.lower()
    if suffix != ".zip":
        return gzip.open(path) if suffix == ".gz" else path.open("rb")
    with zipfile.ZipFile(path) as archive:  # which stays open for its member
        # macOS adds hidden files of its own.
        members = [m for m in archive.infolist() if not m.is_dir() and "/." not in f"/{m.filename}"]
        if len(members) != 1:
            raise InputError(f"{file} holds {len(members)} files; unzip it, and give one of them")
        check_size(file, members[0].file_size)
        try:
            return archive.open(members[0])
        except RuntimeError:
            raise InputError(f"{file} has a password or a rare compression; unzip it") from None


def _gather(blocks: Iterable[str], file: str) -> CsvText:
    body, head, tail = io.BytesIO(), "", deque[str](maxlen=2)
    for block in blocks:
        if "\0" in block:  # at which pandas would cut a number short
            raise InputError(
                f"{file} is not text; end its name in .xlsx, .xls, .parquet, .gz or .zip if it "
                "is one of those, or give its --encoding, or save it as 'CSV UTF-8'"
            )
        body.write(block.encode(errors="replace"))
        check_size(file, body.tell())
        head = head or block
        tail.append(block)
    return CsvText(body, head[:BLOCK], "".join(tail)[-BLOCK:])


def _workbook(path: Path, file: str, wanted: str | None, decimal: str | None) -> FileTable:
    """A sheet has the titles, header rows and totals of a CSV file, so it is read as one."""
    name, text, number_format = read_sheet(path, file, wanted)
    table = find_table(_gather([text], name), name, "row", decimal, separator=",")
    return replace(table, number_format=number_format)


def _parquet(path: Path, file: str, decimal: str | None) -> FileTable:
    require("pyarrow", "data")
    from pyarrow import ArrowException, parquet

    pd.io.parquet.get_engine("pyarrow")  # teaches it pandas' periods, which else read as numbers
    try:
        about = parquet.read_metadata(path)
        check_parquet(about, file)
        # A text that repeats is stored once, and must stay so.
        texts = [leaf.path for leaf in about.schema if leaf.physical_type == "BYTE_ARRAY"]
        # On one thread: each would reserve memory, which a cluster's limit may not allow.
        with (
            warnings.catch_warnings(action="ignore", category=FutureWarning),  # of those periods
            parquet.ParquetFile(path, read_dictionary=texts, pre_buffer=False) as opened,
        ):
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
        if isinstance(cells.dtype, pd.PeriodDtype):
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                cells = cells.dt.start_time
        elif cells.dtype.kind not in "fiuM":
            cells = cells.map(lambda cell: str(cell)[:MAX_CELL], "ignore").astype(object)
        columns.append(Column(number, labels, cells))
    return FileTable(file, columns, np.arange(1, len(frame) + 1), decimal_marks=decimal or ".,")
