"""Where any code may have changed, redrawing some stored paths: old and new must never mix."""

import io
from pathlib import Path

import numpy as np

from jhmc.errors import InputError
from jhmc.model.statistics import STATISTICS
from jhmc.runner.draw import Draw
from jhmc.runner.plan import kind
from jhmc.runner.prepare import Prepared
from jhmc.runner.workers import Pool
from jhmc.store.chunks import Chunk, ChunkFile
from jhmc.store.environment import fingerprint, versions
from jhmc.store.resuming import ELSEWHERE, remedy

_SERIES = 3  # paths, where each takes a call of its estimator
_STATISTICS = 80
# Relative. Libraries differ in their last digits, and an optimiser magnifies that.
_TOLERANCE, _OUTPUT_TOLERANCE = 1e-7, 1e-5


def check_same_numbers(prepared: Prepared, pool: Pool, folder: Path) -> None:
    previous, jobs = prepared.previous, prepared.jobs
    if previous is None:
        return
    last = previous.sittings[-1]["versions"]
    if prepared.works and previous.streams != fingerprint():
        raise InputError(
            f"{folder}: numpy's random streams have changed since it was made, with numpy "
            f"{last['numpy']}. Install that version to resume. {ELSEWHERE}"
        )
    unfinished = {key: work.sampler for work in prepared.works for key in work.jobs}
    upgraded = last != versions() and previous.streams == fingerprint()
    # A hash does not see all that a user's function depends on, such as a file or a library.
    suspects = (k for k in jobs if upgraded or prepared.manifest.about[k].sources)
    # Every unfinished job, and one finished job of each kind.
    keys = {
        k if k in unfinished else kind(jobs[k]): k for k in suspects if prepared.stored[k].chunks
    }
    first = {key: prepared.stored[key].chunks[0] for key in keys.values()}

    def draw(key: str) -> Draw:
        job = jobs[key]
        paths = first[key].paths[: _SERIES if job.observer.gives == "series" else _STATISTICS]
        return Draw(unfinished.get(key, job.sampler).ready(), {key: job}, paths)

    for (fresh,), *_ in pool.run(map(draw, first)):
        if not (moved := _moved(fresh, first[fresh.job])):
            continue
        # An output that no two calls agree on, such as a timing, says nothing of the code.
        (((again,), *_),) = pool.run([draw(fresh.job)])
        if moved - _differing(_arrays(fresh), _arrays(again)):
            raise InputError(_refusal(prepared, fresh.job, last, folder))


def _arrays(chunk: Chunk) -> dict[str, np.ndarray]:
    with np.load(io.BytesIO(chunk.content)) as arrays:
        return {k: arrays[k] for k in arrays if "." in k and not k.startswith("reason.")}


def _moved(fresh: Chunk, stored: ChunkFile) -> set[str]:
    new = _arrays(fresh)
    old = {k: stored.array(k)[: len(fresh.paths)] for k in new if k in stored.members}
    return _differing(new, old)


def _differing(new: dict[str, np.ndarray], old: dict[str, np.ndarray]) -> set[str]:
    found = set()
    for name, values in new.items():
        before = old.get(name, np.nan)
        tolerance = _TOLERANCE if name.rpartition(".")[0] in STATISTICS else _OUTPUT_TOLERANCE
        size = np.median(np.abs(np.nan_to_num(before, posinf=0, neginf=0)))
        if not np.allclose(values, before, tolerance, tolerance * size, equal_nan=True):
            found.add(name)
    return found


def _refusal(prepared: Prepared, key: str, last: dict[str, str], folder: Path) -> str:
    manifest, method = prepared.manifest, prepared.jobs[key].method
    names = [
        name
        for jobs in manifest.jobs
        for name, job in jobs.items()
        if key in (job, manifest.about[job].gridfree)
    ]
    if manifest.about[key].sources:
        cause = "something that its plug-in uses has changed"
    else:
        cause = (
            f"`scheme: {method.scheme}` with `observe: {method.observe}` and `estimator: "
            f"{method.estimator}` has changed since jhmc {last['jhmc']} (source {last['source']})"
        )
    return (
        f"{folder}: method {names[0]} no longer gives its stored numbers: {cause}. {remedy(names)}"
    )
