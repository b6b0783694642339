"""From a study and a folder to the work that is missing. It writes nothing."""

import os
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from jhmc.analysis.measures import measure_names
from jhmc.analysis.run import RESULTS
from jhmc.config.job import Job
from jhmc.config.load import Config, Overrides, load_study
from jhmc.config.study import Study
from jhmc.errors import InputError, unknown
from jhmc.runner import plan
from jhmc.runner.plan import Work
from jhmc.store.chunks import ChunkFile, Stored, chunk_files, find_stored
from jhmc.store.environment import fingerprint
from jhmc.store.folder import stored_manifest
from jhmc.store.manifest import Manifest, new_manifest
from jhmc.store.resuming import check_continues


@dataclass(frozen=True)
class Prepared:
    manifest: Manifest  # as it will be
    previous: Manifest | None  # of the run that it continues
    jobs: dict[str, Job]
    stored: dict[str, Stored]  # what stays, by job
    outgoing: list[ChunkFile]  # what `overwrite` or `redo` replaces
    works: list[Work]


def locate(
    config: Config, out: str | os.PathLike[str] | None, overrides: Overrides
) -> tuple[Study, Path]:
    study = load_study(config, overrides)
    try:
        measure_names(study.cells[0].setting.measures or ())
    except InputError as error:
        raise InputError(f"{study.name}: measures: {error}") from None
    if out is None and study.name.lower() in ("reference", "reproduce", "plots", ".", ".."):
        raise InputError(f"results/{study.name} is jhmc's own folder; choose another with --out")
    return study, RESULTS / study.name if out is None else Path(out)


def prepare(study: Study, folder: Path, overwrite: bool, redo: Collection[str] | str) -> Prepared:
    redo = [redo] if isinstance(redo, str) else redo
    previous = stored_manifest(folder, overwrite)
    seed = (previous.cells[0].setting.seed or 0) if previous else secrets.randbits(48)
    manifest, wanted = new_manifest(study.seeded(seed), fingerprint())
    methods = {**manifest.jobs[0], **(previous.jobs[0] if previous else {})}
    for name in redo:
        if name not in methods:
            raise InputError(f"--redo: {unknown('method', name, methods)}")
    if previous:
        check_continues(previous, manifest, redo, folder)
        manifest.sittings.extend(previous.sittings)
        redone = _keys(previous, redo) - _keys(previous, methods.keys() - set(redo))
        outgoing = [chunk for key in redone for chunk in chunk_files(folder, key)]
        kept = wanted.keys() - redone
    else:
        outgoing, kept = list(chunk_files(folder)), set()
    stored = {key: find_stored(folder, key) if key in kept else Stored([], []) for key in wanted}
    jobs = {key: job for key, (job, _) in wanted.items()}
    missing = {key: list(stored[key].missing(paths)) for key, (_, paths) in wanted.items()}
    works = plan.group(jobs, missing)
    plan.check_disk(works, folder, freed=sum(chunk.file.stat().st_size for chunk in outgoing))
    return Prepared(manifest, previous, jobs, stored, outgoing, works)


def _keys(manifest: Manifest, methods: Collection[str]) -> set[str]:
    """Of those methods' jobs, and of the grid-free ones that go with them."""
    keys = {key for jobs in manifest.jobs for name, key in jobs.items() if name in methods}
    return keys | {manifest.about[key].gridfree or key for key in keys}
