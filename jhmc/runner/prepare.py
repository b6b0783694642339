"""From a study and a folder to the work that is missing. It writes nothing."""

import logging
import os
import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import quote

from jhmc.analysis.checks import check_setting
from jhmc.analysis.run import RESULTS, Run
from jhmc.config.inherit import with_stored_steps
from jhmc.config.job import Job
from jhmc.config.load import Config, Overrides, load_study
from jhmc.config.study import Study
from jhmc.errors import InputError, advice, unknown
from jhmc.runner import plan
from jhmc.runner.disk import check_disk
from jhmc.runner.plan import Work
from jhmc.runner.targets import TargetSearch
from jhmc.store.chunks import ChunkFile, Stored, chunk_files, find_stored
from jhmc.store.environment import fingerprint
from jhmc.store.folder import stored_manifest
from jhmc.store.manifest import Manifest, new_manifest
from jhmc.store.resuming import check_continues

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    manifest: Manifest  # as it will be
    previous: Manifest | None  # of the run that it continues
    jobs: dict[str, Job]
    stored: dict[str, Stored]  # what stays, by job. New chunks join it as they are written.
    outgoing: list[ChunkFile]  # what `overwrite` or `redo` replaces
    targets: TargetSearch
    works: list[Work]  # all that is missing; under a target, its next batch

    @property
    def only_controls(self) -> bool:
        """Whether control variates are being added to a run that lacks nothing else."""
        jobs = [job for work in self.works for job in work.jobs.values()]
        return bool(jobs) and all(job.holds_controls for job in jobs)

    def missing(self) -> list[Work]:
        """The paths that are not stored, up to the sizes that the targets have reached."""
        return self._missing({}, whole_first_block=True)

    def expected(self) -> list[Work]:
        """The same, up to the sizes at which the targets should stop."""
        forecasts = {(search.index, search.method): search.forecast for search in self.targets.open}
        return self._missing(forecasts, whole_first_block=False)

    def _missing(self, sizes: Mapping[tuple[int, str], int], whole_first_block: bool) -> list[Work]:
        wanted = dict.fromkeys(self.jobs, 0)
        for index, cell in enumerate(self.manifest.cells):
            for method, own in self.manifest.jobs[index].items():
                paths = sizes.get((index, method), cell.paths(method))
                for key in self.manifest.with_companions(own, bool(cell.setting.controls)):
                    free = _free_paths(self.jobs[key]) if whole_first_block else 0
                    wanted[key] = max(
                        wanted[key], paths, min(free, cell.setting.most_paths(method))
                    )
        gaps = {key: list(self.stored[key].missing(paths)) for key, paths in wanted.items()}
        return plan.group(self.jobs, gaps)


def _free_paths(job: Job) -> int:
    """A sampler draws a whole block for the price of one path, which a target's batches can use."""
    return job.sampler.block if job.estimator.recomputed or job.holds_controls else 0


def locate(
    config: Config, out: str | os.PathLike[str] | None, overrides: Overrides
) -> tuple[Study, Path]:
    study = load_study(config, overrides, check=check_setting)
    if out is None and study.name.lower() in ("reference", "reproduce", "plots", ".", ".."):
        raise InputError(f"results/{study.name} is jhmc's own folder; choose another with --out")
    return study, RESULTS / study.name if out is None else Path(out)


def prepare(study: Study, folder: Path, overwrite: bool, redo: Collection[str] | str) -> Prepared:
    redo = [redo] if isinstance(redo, str) else redo
    previous = stored_manifest(folder, overwrite)
    methods = {**study.cells[0].setting.methods, **(previous.jobs[0] if previous else {})}
    for name in redo:
        if name not in methods:
            raise InputError(f"--redo: {unknown('method', name, methods)}")
    if previous:
        study, heirs = with_stored_steps(study, previous.cells, redo)
        manifest, jobs = new_manifest(study.seeded(previous.seed), fingerprint())
        check_continues(previous, manifest, redo, folder)
        if heirs:
            log.warning(_kept_steps(heirs))
        manifest.sittings.extend(previous.sittings)
        redone = _keys(previous, redo) - _keys(previous, methods.keys() - set(redo))
        outgoing = [chunk for key in redone for chunk in chunk_files(folder, key)]
        kept = jobs.keys() - redone
    else:
        manifest, jobs = new_manifest(study.seeded(secrets.randbits(48)), fingerprint())
        outgoing, kept = list(chunk_files(folder)), set()
    stored = {
        key: find_stored(folder.absolute(), key) if key in kept else Stored([], []) for key in jobs
    }
    targets = TargetSearch(Run.being_written(folder, manifest, stored), stored)
    targets.advance()
    prepared = Prepared(manifest, previous, jobs, stored, outgoing, targets, [])
    works = prepared.missing()
    check_disk(works, folder, freed=sum(chunk.file.stat().st_size for chunk in outgoing))
    return replace(prepared, works=works)


def _kept_steps(methods: list[str]) -> str:
    redo = " ".join(f"--redo {quote(name)}" for name in methods)
    return advice(
        f"The stored paths of {', '.join(methods)} are kept, with their step. A new run of this "
        "config would draw others, so that methods with different `every` see the same paths. "
        f"For those, add {redo}"
    )


def _keys(manifest: Manifest, methods: Collection[str]) -> set[str]:
    """Of those methods' jobs, and of the ones that go with them."""
    own = {key for jobs in manifest.jobs for name, key in jobs.items() if name in methods}
    return {key for job in own for key in manifest.with_companions(job, controls=True)}
