"""Sample paths as a CSV file, which `jhmc estimate` reads as it is, or as a picture."""

import os
from pathlib import Path

import numpy as np

from jhmc.errors import InputError
from jhmc.files import Inputs, check_output, replacing
from jhmc.model.sample_path import SamplePath
from jhmc.report.records import csv_line, csv_rows

_ROWS_AT_ONCE = 50_000


def _check_suffix(out: Path) -> None:
    if out.suffix.lower() not in (".csv", ".png", ".pdf", ".svg"):
        raise InputError(f"{out}: paths are written as .csv, .png, .pdf or .svg; name the file so")


def check_paths_file(out: Path, overwrite: bool = False, inputs: Inputs = ()) -> None:
    """Refuse before the paths are drawn what `write_paths` would refuse afterwards."""
    _check_suffix(out)
    check_output(out, overwrite, inputs)


def write_paths(
    paths: list[SamplePath],
    out: str | os.PathLike[str],
    overwrite: bool = False,
    inputs: Inputs = (),
) -> Path:
    """Write sample paths as a CSV file, or draw them.

    The CSV file has a row for each path and time. Its columns are `path` and the arrays of a
    `SamplePath`, and `estimate` reads it as it is.

    Args:
        paths: What `sample_paths` gives.
        out: The file, whose suffix names the format: .csv, .png, .pdf or .svg.
        overwrite: Replace a file that jhmc did not write.
        inputs: Files that are never replaced, such as the config.

    Returns:
        The file that was written.

    Raises:
        InputError: If the suffix is unknown, or the file may not be replaced.

    Example:
        >>> paths = jhmc.sample_paths("market", 2, overrides={"horizons": 1})
        >>> jhmc.write_paths(paths, "paths.csv").read_text().splitlines()[0]
        'path,t,Y,log_S,L,jump'
    """
    _check_suffix(out := Path(out))
    if out.suffix.lower() != ".csv":
        from jhmc.report.figures.paths import draw_paths
        from jhmc.report.figures.style import save

        return save(draw_paths(paths), out, overwrite, inputs)
    names = list(SamplePath._fields)
    if all(path.Y_jump is None for path in paths):
        names.remove("Y_jump")
    with replacing(out, overwrite, inputs) as temporary, temporary.open("wb") as file:
        file.write(csv_line(["path", *names]).encode())
        for index, path in enumerate(paths):
            columns = [np.zeros_like(path.t) if x is None else x for x in path[: len(names)]]
            for first in range(0, path.t.size, _ROWS_AT_ONCE):
                some = slice(first, first + _ROWS_AT_ONCE)
                rows = csv_rows(np.column_stack([column[some] for column in columns]))
                file.write(b"%d," % index + (b"\n%d," % index).join(rows) + b"\n")
    return out
