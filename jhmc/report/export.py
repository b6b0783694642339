"""A run's paths, one row each, written a chunk at a time."""

import logging
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from jhmc.analysis.run import Runs, open_runs, selected
from jhmc.analysis.sample import Sample, parts
from jhmc.analysis.selection import Where, conditions
from jhmc.errors import InputError
from jhmc.files import replacing
from jhmc.model.parameters import DRIFT
from jhmc.model.statistics import STATISTICS
from jhmc.model.status import Status
from jhmc.report.records import csv_line, csv_rows
from jhmc.store.chunks import FOLDER
from jhmc.store.manifest import FILE

_STATUS = np.array([status.name.lower() for status in Status])

log = logging.getLogger(__name__)


def export(
    run: Runs, out: str | os.PathLike[str], where: Where = (), *, overwrite: bool = False
) -> Path:
    """Write a run's paths to a file, with a row for each path, horizon, method and cell.

    The columns are `method`, `T`, `path`, the swept keys, the sufficient statistics, the outputs
    and `status`. After NAME come `NAME_se`, `NAME_low` and `NAME_high` where they are stored,
    and `NAME_truth` where its truth varies by path. A test's column holds its p-value. The file is
    the same however many workers made the run, so it holds no timings.

    Args:
        run: A `Run`, or its folder.
        out: A `.csv` or `.npz` file.
        where: Keeps these values of `T`, `method` or a swept key, as in {"T": 300}.
        overwrite: Replaces a file that jhmc did not write.

    Returns:
        The path of the file.

    Raises:
        InputError: The file has another suffix or is not jhmc's to replace, or nothing matches.
    """
    out, where, runs = Path(out), conditions(where), open_runs(run)
    writer = {".csv": _write_csv, ".npz": _write_npz}.get(out.suffix.lower())
    if writer is None:
        raise InputError(f"{out}: export writes .csv or .npz; name the file so")
    if len(runs) > 1:
        raise InputError(
            f"export takes one run; choose from {', '.join(str(r.folder) for r in runs)}"
        )
    (one,) = selected(runs, where)
    samples = list(one.samples(where))
    keys = ["method", "T", "path", *one.swept]
    with replacing(out, overwrite, [one.folder / FILE, one.folder / FOLDER]) as temporary:
        writer(temporary, samples, keys, _numbers(samples))
    done, planned = sum(s.done for s in samples), sum(s.planned for s in samples)
    if done < planned:
        log.warning(f"{one.name} is partial: {done:,} of {planned:,} rows. Simulate it again.")
    return out


def _numbers(samples: list[Sample]) -> list[str]:
    starts = ["Y_0"] if any(s.model.stationary for s in samples) else []
    outputs = (
        column
        for s in samples
        for name in s.outputs
        for column in parts(name)
        if column == name or column in s.stored_columns
    )
    return list(dict.fromkeys([*starts, *STATISTICS, *DRIFT, *outputs]))


def _write_csv(path: Path, samples: list[Sample], keys: list[str], names: list[str]) -> None:
    with path.open("wb") as file:
        file.write(csv_line([*keys, *names, "status"]).encode())
        for sample in samples:
            swept = sample.cell.values.values()
            before, after = (
                csv_line(cells).encode()[:-1].replace(b"%", b"%%")
                for cells in ([sample.name, sample.T], [0, *swept])
            )
            template = b"%b,%%d%b,%%b,%%b\n" % (before, after.removeprefix(b"0"))
            for paths, columns in sample.pieces([*names, "status"]):
                rows = csv_rows(np.column_stack([columns[name] for name in names]))
                status = _STATUS.astype("S")[columns["status"]].tolist()
                file.write(b"".join(map(template.__mod__, zip(paths, rows, status, strict=True))))


def _write_npz(path: Path, samples: list[Sample], keys: list[str], names: list[str]) -> None:
    """A zip file takes one member at a time, so the chunks are read once for each column."""
    shape = (sum(sample.done for sample in samples),)
    with zipfile.ZipFile(path, "w") as archive:
        for name in (*keys, *names, "status"):
            dtype = _dtype(name, samples)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                for sample in samples:
                    for values in _column(sample, name):
                        member.write(np.ascontiguousarray(values, dtype).data)


def _dtype(name: str, samples: list[Sample]) -> np.dtype[Any]:
    if name in samples[0].keys:
        return np.array([_storable(sample.keys[name]) for sample in samples]).dtype
    if name == "status":  # text is four bytes a character, so no wider than it needs to be
        possible = {Status.OK, *(status for s in samples for status, _ in s.failures)}
        if not all(s.about.recomputed for s in samples):
            possible.add(Status.WITHHELD)
        return np.array([status.name for status in possible]).dtype
    return np.dtype(np.int64 if name == "path" else np.float64)


def _column(sample: Sample, name: str) -> Iterator[Any]:
    known = name == "path" or name in sample.keys
    for paths, columns in sample.pieces([] if known else [name]):
        if name == "path":
            yield np.arange(paths.start, paths.stop)
        elif known:
            yield np.full(len(paths), _storable(sample.keys[name]))
        else:
            yield _STATUS[columns[name]] if name == "status" else columns[name]


def _storable(value: Any) -> Any:
    """A seed beyond 64 bits would need a pickle."""
    return str(value) if isinstance(value, int) and abs(value) >= 2**63 else value
