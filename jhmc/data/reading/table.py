"""The columns of a file, before any of them has a meaning."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from jhmc.data.series import Kind, Rows, Source

# How files write that a cell has no value. The last row has a spreadsheet's failed formulas.
MISSING = ["", ".", "-", "--", "ND", "NA", "<NA>", "N/A", "n/a", "NULL", "null", "None"]
MISSING += ["NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"]
MISSING += ["#N/A", "#NA", "#N/A N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NULL!"]
# How a number or a date starts: 12, -.5, $12, Jan 31, "Friday, January 31".
VALUE = re.compile(
    r"\W*\d|(\w+,? )?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\W+\d", re.IGNORECASE
)
DAY = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}|(\d\d? \w{3,9}|\w{3,9} \d\d?,) \d{4}")
MAX_CELL = 100  # characters: no name, date or number needs more


@dataclass(frozen=True, eq=False)
class Column:
    number: int  # from 1
    labels: tuple[str, ...]  # one from each header row
    cells: Any  # a pandas Series: numbers or times where all are plain ones, else text

    @property
    def name(self) -> str:
        return " ".join(self.labels) or f"#{self.number}"

    @property
    def numeric(self) -> bool:
        return self.cells.dtype.kind in "fiu"

    @property
    def first(self) -> list[Any]:
        """Its first few filled cells."""
        return self.cells.iloc[:1000].dropna().iloc[:3].tolist()

    def starts_like(self, pattern: re.Pattern[str] = VALUE) -> bool:
        """Whether one of the first filled cells matches: by default, as a number or date."""
        return any(pattern.match(str(cell)) for cell in self.first)


@dataclass(frozen=True)
class FileTable:
    file: str
    columns: list[Column]
    rows: Rows  # the number of each in the file, from 1
    row_word: str = "row"
    footer: Rows = field(default_factory=lambda: np.arange(0))  # rows of text below the table
    decimal_marks: str = ".,"  # those that may be in use, the likelier first
    number_format: Callable[[int, int], str] | None = None  # of a workbook's row and column

    def source(self, column: Column, kind: Kind, percent: bool = False) -> Source:
        return Source(self.file, column.name, kind, percent, self.row_word)

    def stores_percent_as_fraction(self, column: Column) -> bool:
        """A workbook holds 0.015 in a cell that shows 1.5%."""
        if self.number_format is None:
            return False
        numbers = pd.to_numeric(column.cells, errors="coerce").fillna(0).to_numpy()
        if not numbers.any():
            return False
        shown_as = self.number_format(int(self.rows[np.argmax(numbers != 0)]), column.number)
        return "%" in re.sub(r'"[^"]*"|\\.', "", shown_as)  # a quoted sign does not scale

    def take(self, keep: Any) -> "FileTable":
        columns = [replace(c, cells=c.cells[keep].reset_index(drop=True)) for c in self.columns]
        return replace(self, columns=columns, rows=self.rows[keep])
