"""Tables for programs to read: CSV and JSON, at full precision."""

import csv
import io
import json
import math
from collections.abc import Iterable
from typing import Any

from pydantic_core import to_json

from jhmc.model.statistics import Array

Record = dict[str, Any]


def csv_line(cells: Iterable[Any]) -> str:
    """A spreadsheet would run text that starts like a formula, so such text gets an apostrophe."""
    line = io.StringIO()
    safe = (f"'{c}" if isinstance(c, str) and c.lstrip()[:1] in tuple("=+-@") else c for c in cells)
    csv.writer(line, lineterminator="\n").writerow(map(_finite, safe))
    return line.getvalue()


def csv_rows(numbers: Array) -> list[bytes]:
    """Each row of a matrix as shortest exact decimals, empty for NaN.

    Printing the numbers is most of an export. pydantic does it four times as fast as `repr` or
    `np.savetxt`, and each row of its [[1.5,null],[2.0,3.0]] is a line of CSV.
    """
    rows = to_json(numbers.tolist(), inf_nan_mode="null").replace(b"null", b"")
    return rows.removeprefix(b"[[").removesuffix(b"]]").split(b"],[") if len(numbers) else []


def as_csv(records: list[Record]) -> str:
    return "".join(map(csv_line, [*records[:1], *(record.values() for record in records)]))


def as_json(records: list[Record]) -> str:
    finite = [{key: _finite(value) for key, value in record.items()} for record in records]
    return json.dumps(finite, indent=1, allow_nan=False) + "\n"


RECORDS = {"csv": as_csv, "json": as_json}


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
