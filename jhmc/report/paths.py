"""Sample paths as a CSV file, which `jhmc estimate` reads as it is, or as a picture."""

import os
from pathlib import Path

import numpy as np

from jhmc.errors import InputError
from jhmc.files import Inputs, check_output, replacing
from jhmc.model.sample_path import PATH_COLUMNS, SamplePath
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
    """Write what `sample_paths` gives, in the format that the suffix of `out` names.

    A file that jhmc did not write needs `overwrite`. A file among `inputs` is never replaced.
    """
    _check_suffix(out := Path(out))
    if out.suffix.lower() != ".csv":
        from jhmc.report.figures.paths import draw_paths
        from jhmc.report.figures.style import save

        return save(draw_paths(paths), out, overwrite, inputs)
    with replacing(out, overwrite, inputs) as temporary, temporary.open("wb") as file:
        file.write(csv_line(PATH_COLUMNS).encode())
        for index, path in enumerate(paths):
            for first in range(0, path.t.size, _ROWS_AT_ONCE):
                rows = csv_rows(np.column_stack([x[first : first + _ROWS_AT_ONCE] for x in path]))
                file.write(b"%d," % index + (b"\n%d," % index).join(rows) + b"\n")
    return out
