"""A run's paths, one row each, written a chunk at a time."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from jhmc.analysis.run import Part, Run, Runs, Sample, Where, conditions, open_runs, selected
from jhmc.analysis.summary import report_gaps
from jhmc.errors import InputError
from jhmc.files import replacing
from jhmc.model.parameters import DRIFT
from jhmc.model.statistics import STATISTICS, Array
from jhmc.report.records import csv_line, csv_rows
from jhmc.runner.draw import FITTED, Status

_STATUS = np.array([status.name.lower() for status in Status])


def export(run: Runs, out: str | os.PathLike[str], where: Where = ()) -> Path:
    """Write a row for each path, horizon, method and cell, as `.csv` or `.npz`."""
    out, where, runs = Path(out), conditions(where), open_runs(run)
    writer = {".csv": _write_csv, ".npz": _write_npz}.get(out.suffix.lower())
    if writer is None:
        raise InputError(f"{out}: export writes .csv or .npz; name the file so")
    if len(runs) > 1:
        raise InputError(
            f"export takes one run; choose from {', '.join(str(r.folder) for r in runs)}"
        )
    (one,) = selected(runs, where)
    with replacing(out) as temporary:
        writer(temporary, one, where)
    report_gaps(one, where)
    return out


def _columns(run: Run) -> tuple[list[str], list[str]]:
    """Those that say which path a row is, and its numbers."""
    more = [name for name in FITTED if name not in DRIFT] if run.discrete else []
    return ["method", "T", "path", *run.swept], [*STATISTICS, *DRIFT, *more]


def _parts(run: Run, where: Where) -> Iterator[tuple[Sample, Part, dict[str, Array]]]:
    names = _columns(run)[1]
    for sample in run.samples(where):
        for part in sample.parts():
            part.estimate("theta")
            blank = np.full(len(part.paths), np.nan)
            yield sample, part, {name: part.columns.get(name, blank) for name in names}


def _write_csv(path: Path, run: Run, where: Where) -> None:
    keys, names = _columns(run)
    with path.open("wb") as file:
        file.write(csv_line([*keys, *names, "status"]).encode())
        for sample, part, numbers in _parts(run, where):
            before = csv_line([sample.name, sample.T]).encode()[:-1]
            swept = b"," + csv_line(sample.cell.values.values()).encode()[:-1] if run.swept else b""
            rows = csv_rows(np.column_stack(list(numbers.values())))
            status = _STATUS.astype("S")[part.status].tolist()
            template = b"%b,%%d%b,%%b,%%b\n" % (
                before.replace(b"%", b"%%"),
                swept.replace(b"%", b"%%"),
            )
            file.writelines(map(template.__mod__, zip(part.paths, rows, status, strict=True)))


def _write_npz(path: Path, run: Run, where: Where) -> None:
    keys, names = _columns(run)
    every = [sample.keys for sample in run.samples(where)]
    types: dict[str, Any] = {
        key: np.int64 if key == "path" else np.array([_storable(k[key]) for k in every]).dtype
        for key in keys
    }
    types |= dict.fromkeys(names, np.float64) | {"status": _STATUS.dtype}
    rows = 0
    # A zip file takes one member at a time, so the columns wait on disk and not in memory.
    with ExitStack() as stack:
        spools = {name: stack.enter_context(TemporaryFile(dir=path.parent)) for name in types}
        for sample, part, numbers in _parts(run, where):
            columns: dict[str, Any] = {k: _storable(v) for k, v in sample.keys.items()} | numbers
            columns |= {
                "path": np.arange(part.paths.start, part.paths.stop),
                "status": _STATUS[part.status],
            }
            for name, spool in spools.items():
                spool.write(np.full(len(part.paths), columns[name], types[name]).data)
            rows += len(part.paths)
        with zipfile.ZipFile(path, "w") as archive:
            for name, spool in spools.items():
                header = {
                    "descr": np.dtype(types[name]).str,
                    "fortran_order": False,
                    "shape": (rows,),
                }
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array_header_1_0(member, header)
                    spool.seek(0)
                    copyfileobj(spool, member, 1 << 20)


def _storable(value: Any) -> Any:
    """A seed beyond 64 bits would need a pickle."""
    return str(value) if isinstance(value, int) and abs(value) >= 2**63 else value
