"""`run.json`: what a stored run is of, and what made it. See docs/reference/stored-runs.md."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from pydantic import ConfigDict

from jhmc.config.job import Job
from jhmc.config.setting import Setting
from jhmc.config.study import Cell, Study
from jhmc.errors import InputError
from jhmc.estimators import outputs
from jhmc.estimators.contract import Estimator
from jhmc.estimators.registry import built_in
from jhmc.files import atomically
from jhmc.model.jumps import LAWS, JumpLaw
from jhmc.model.parameters import Model
from jhmc.plugins.origin import is_built_in
from jhmc.store.chunks import chunk_files
from jhmc.store.identity import SourceHashes, digest, job_key

FILE = "run.json"
FORMAT = 3


@dataclass(frozen=True)
class About:
    """What a reader needs to know of a job, so that it never has to import a user's code."""

    estimator: str
    recomputed: bool  # its outputs come from the stored statistics, by the built-in estimator
    truths: dict[str, float]
    labels: dict[str, str]
    sources: dict[str, str] = field(default_factory=dict)  # hashes of the user's code in it
    gridfree: str | None = None  # the job that shows what its grid does
    controls: str | None = None  # the job that holds its paths' control variates
    oracle: bool = False  # its estimator sees the true path

    @classmethod
    def of(cls, estimator: Estimator, model: Model, jumps: JumpLaw | None, **more: Any) -> "About":
        truths = outputs.truths(estimator, model, jumps)
        return cls(estimator.name, estimator.recomputed, truths, dict(estimator.labels), **more)


class Manifest(NamedTuple):
    name: str
    cells: tuple[Cell, ...]
    jobs: list[dict[str, str]]  # for each cell: from a method's name to its job's key
    about: dict[str, About]  # by key
    streams: str  # the fingerprint of numpy's draws
    sittings: list[dict[str, Any]]  # one for each call that added paths: versions and timings

    @property
    def seed(self) -> int:
        return self.cells[0].setting.seed or 0

    @property
    def versions(self) -> dict[str, str]:
        """Those that the stored estimates were last made or checked with."""
        estimating = [sitting for sitting in self.sittings if not sitting.get("only_controls")]
        return (estimating or self.sittings)[-1]["versions"]

    def with_companions(self, job: str, controls: bool) -> list[str]:
        """That key, its grid-free twin's, and if asked their controls'."""
        keys = [key for key in (job, self.about[job].gridfree) if key]
        if not controls:
            return keys
        return [*keys, *(own for key in keys if (own := self.about[key].controls))]


def new_manifest(study: Study, streams: str) -> tuple[Manifest, dict[str, Job]]:
    """And each distinct job, by its key."""
    about: dict[str, About] = {}
    jobs: dict[str, Job] = {}
    hashes = SourceHashes()

    def enter(job: Job, controls: bool) -> str:
        sources = hashes.of(job)
        key = job_key(job, sources)
        if key in jobs and (about[key].controls or not controls):
            return key
        jobs[key] = job
        twin = job.without_grid()
        about[key] = About.of(
            job.estimator,
            job.model,
            job.jumps,
            sources=sources,
            gridfree=enter(twin, controls) if twin else None,
            controls=enter(job.controls(), controls=False) if controls else None,
            oracle=job.estimator.oracle,
        )
        return key

    keys = [
        {name: enter(job, bool(cell.setting.controls)) for name, job in study.jobs(cell).items()}
        for cell in study.cells
    ]
    return Manifest(study.name, study.cells, keys, about, streams, []), jobs


def content(manifest: Manifest) -> dict[str, Any]:
    """The part that says what the run is."""
    cells = [
        {"values": cell.values, "config": cell.setting.plain(), "jobs": jobs, "sizes": cell.sizes}
        for cell, jobs in zip(manifest.cells, manifest.jobs, strict=True)
    ]
    return {"cells": cells, "jobs": {key: asdict(job) for key, job in manifest.about.items()}}


def write_manifest(folder: Path, manifest: Manifest) -> None:
    checked = content(manifest)
    record = {
        "jhmc_run_format": FORMAT,
        "name": manifest.name,
        "bit_generator": "SFC64",
        "streams": manifest.streams,
        "sittings": manifest.sittings,
        "checksum": digest(checked),
    }
    with atomically(folder / FILE) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write(json.dumps(record | checked, indent=1) + "\n")
        # A chunk lost to a power cut is simply redone. This file cannot be.
        file.flush()
        os.fsync(file.fileno())


def read_manifest(folder: Path) -> Manifest:
    path = folder / FILE
    if not path.is_file():
        raise InputError(f"{folder}: not a run, as it has no {FILE}; `jhmc simulate` makes one")
    try:
        record = json.loads(path.read_bytes())
        if (version := record["jhmc_run_format"]) > FORMAT:
            raise InputError(f"{path}: has format {version}, not {FORMAT}; upgrade jhmc")
        stored = record["cells"]
        checked = stored if version == 1 else {"cells": stored, "jobs": record["jobs"]}
        if record["checksum"] != digest(checked):
            raise ValueError
        if version == 1:
            about = _from_format_1(stored)
        else:
            for job in record["jobs"].values():
                job.pop("flags", None)  # of format 2; a reader now asks the estimator for caveats
            about = {key: About(**job) for key, job in record["jobs"].items()}
        cells = tuple(
            Cell(cell["values"], _setting(cell["config"]), cell.get("sizes", {})) for cell in stored
        )
        jobs = [cell["jobs"] for cell in stored]
        return Manifest(record["name"], cells, jobs, about, record["streams"], record["sittings"])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path}: damaged, edited, or not jhmc's. Restore it, or simulate with --overwrite"
        ) from None


def _from_format_1(cells: list[dict[str, Any]]) -> dict[str, About]:
    """It named no estimator: `observe` decided. Those for discrete data are no longer in jhmc."""
    about = {}
    for cell in cells:
        model = Model.model_validate(cell["config"]["model"])
        for name, method in cell["config"]["methods"].items():
            gone = {"data": "thresholds", "price_only": "moments"}.get(method["observe"])
            estimator = Estimator(gone, dict) if gone else built_in("mle")
            method["estimator"] = estimator.name
            about[cell["jobs"][name]] = About.of(estimator, model, None)
    return about


def _setting(config: dict[str, Any]) -> Setting:
    jumps = config.get("jumps")
    if jumps and not is_built_in(LAWS.get(jumps["law"])):
        config = config | {"jumps": _UsersLaw.model_construct(**jumps)}
    return Setting.model_validate(config)


class _UsersLaw(JumpLaw):
    """The keys of a law from a plug-in, which need not be loaded to read a run."""

    model_config = ConfigDict(defer_build=False, extra="allow")

    def draw(self, rng: Any, duration: float) -> NoReturn:
        self.rate()

    def rate(self) -> NoReturn:
        raise InputError(f"the jump law {self.law} is from a plug-in; load that to draw from it")


def made_by_jhmc(folder: Path) -> bool:
    """True even where the manifest is damaged, if the chunks show whose folder it is."""
    path = folder / FILE
    marked = path.is_file() and b'"jhmc_run_format"' in path.read_bytes()[:100]
    return marked or any(chunk_files(folder))
