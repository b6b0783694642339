"""`jhmc estimate --states`: the variance through time, as a CSV file."""

from os import PathLike
from pathlib import Path

import numpy as np

from jhmc.data.result import Result
from jhmc.errors import InputError
from jhmc.files import replacing
from jhmc.report.estimate import check_suffix
from jhmc.report.records import csv_line, csv_rows

_ROWS_AT_ONCE = 50_000


def write_states(result: Result, file: str | PathLike[str], *, overwrite: bool = False) -> Path:
    """Write a fit's variance through time as CSV, with a row for each date. This is `--states`.

    Args:
        result: A fit. The file has the columns of `result.states`.
        file: Where to write. Its name ends in .csv.
        overwrite: Replace a file that jhmc did not write, or that has changed since.

    Returns:
        The file's path.

    Raises:
        InputError: If the fit failed, or if the file may not be replaced.
    """
    path, states = Path(file), result.states
    check_suffix(path, "states")
    if not states:
        raise InputError(
            f"{path} was not written, since the fit gave no states; see its findings, and try "
            "a longer series"
        )
    times, *columns = states.values()
    if times.dtype == "M8[us]" and (times.astype("M8[s]") == times).all():
        times = times.astype("M8[s]")  # which prints no fraction of a second
    with replacing(path, overwrite, result.files) as temporary, temporary.open("wb") as out:
        out.write(csv_line(states).encode())
        for first in range(0, len(times), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            rows = csv_rows(np.column_stack([column[part] for column in columns]))
            for time, row in zip(times[part].astype("S").tolist(), rows, strict=True):
                out.write(b"%s,%s\n" % (time, row))
    return path
