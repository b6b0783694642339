"""`run.json`: what a stored run is of, and what made it. docs/format.md describes it."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from jhmc.config.setting import Setting
from jhmc.config.study import Cell, Study
from jhmc.errors import InputError
from jhmc.files import atomically
from jhmc.store.jobs import Job

FILE = "run.json"
FORMAT = 1


class Manifest(NamedTuple):
    study: Study
    jobs: list[dict[str, str]]  # for each cell: from a method's name to its folder of chunks
    streams: str  # the fingerprint of numpy's draws
    sittings: list[dict[str, Any]]  # one for each call that added paths: versions and timings

    @classmethod
    def of(cls, study: Study, streams: str, sittings: list[dict[str, Any]]) -> "Manifest":
        settings = (cell.setting for cell in study.cells)
        jobs = [{name: Job.of(s, name).key for name in s.methods} for s in settings]
        return cls(study, jobs, streams, sittings)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    cells = [
        {"values": cell.values, "config": cell.setting.model_dump(exclude_none=True), "jobs": jobs}
        for cell, jobs in zip(manifest.study.cells, manifest.jobs, strict=True)
    ]
    record = {
        "jhmc_run_format": FORMAT,
        "name": manifest.study.name,
        "bit_generator": "SFC64",
        "streams": manifest.streams,
        "sittings": manifest.sittings,
        "checksum": _checksum(cells),
        "cells": cells,
    }
    with atomically(folder / FILE) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write(json.dumps(record, indent=1) + "\n")
        # A chunk lost to a power cut is simply redone. This file cannot be.
        file.flush()
        os.fsync(file.fileno())


def read_manifest(folder: Path) -> Manifest:
    path = folder / FILE
    if not path.is_file():
        raise InputError(f"{folder}: not a run, as it has no {FILE}; `jhmc simulate` makes one")
    try:
        record = json.loads(path.read_bytes())
        if (version := record["jhmc_run_format"]) != FORMAT:
            raise InputError(f"{path}: has format {version!r}, not {FORMAT}; upgrade jhmc")
        stored = record["cells"]
        if record["checksum"] != _checksum(stored):
            raise ValueError
        cells = tuple(Cell(c["values"], Setting.model_validate(c["config"])) for c in stored)
        jobs = [cell["jobs"] for cell in stored]
        return Manifest(Study(record["name"], cells), jobs, record["streams"], record["sittings"])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path}: damaged, edited, or not jhmc's. Restore it, or simulate with --overwrite"
        ) from None


def made_by_jhmc(folder: Path) -> bool:
    """True even where the manifest is damaged, if the chunks show whose folder it is."""
    path = folder / FILE
    marked = path.is_file() and b'"jhmc_run_format"' in path.read_bytes()[:100]
    return marked or any(folder.glob(f"chunks/{'?' * 16}/{'?' * 10}-{'?' * 10}-{'?' * 16}.npz"))


def _checksum(cells: Any) -> str:
    return hashlib.sha256(json.dumps(cells, sort_keys=True).encode()).hexdigest()[:16]
