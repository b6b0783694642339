"""Where any code may have changed, redrawing some stored paths: old and new must never mix."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.outputs import PARTS, SECONDS, TRUTH, WARNING
from jhmc.model.statistics import STATISTICS
from jhmc.runner.draw import Draw
from jhmc.runner.plan import kind
from jhmc.runner.prepare import Prepared
from jhmc.runner.workers import Pool
from jhmc.store.chunks import Chunk, ChunkFile
from jhmc.store.environment import fingerprint, versions
from jhmc.store.identity import REVISION
from jhmc.store.resuming import ELSEWHERE, remedy

_SERIES = 3  # paths, where each takes a call of its estimator
_STATISTICS = 80
# Relative. Libraries differ in their last digits, and an optimiser magnifies that.
_TOLERANCE, _OUTPUT_TOLERANCE = 1e-7, 1e-5
# On other libraries an optimiser takes other steps, and stops elsewhere within its own tolerance.
_STANDARD_ERRORS = 0.05


def check_same_numbers(prepared: Prepared, pool: Pool, folder: Path) -> None:
    previous, jobs = prepared.previous, prepared.jobs
    if previous is None:
        return
    last = previous.versions
    if prepared.works and previous.streams != fingerprint():
        raise InputError(
            f"{folder}: numpy's random streams have changed since it was made, with numpy "
            f"{last['numpy']}. Install that version to resume. {ELSEWHERE}"
        )
    if prepared.only_controls:  # no estimate is added, so none can mix
        return
    unfinished = {key: work.sampler for work in prepared.works for key in work.jobs}
    upgraded = last != versions() and previous.streams == fingerprint()
    # A hash does not see all that a user's function depends on, such as a file or a library.
    suspects = (
        key
        for key, job in jobs.items()
        if (upgraded or _has_users_code(prepared, key))
        and (key in unfinished or not job.holds_controls)
    )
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
        stored = first[fresh.job]
        in_standard_errors = upgraded and jobs[fresh.job].observer.gives == "series"
        if not (moved := _moved(fresh, stored, in_standard_errors)):
            continue
        # An output that no two calls agree on, such as a timing, says nothing of the code.
        (((again,), *_),) = pool.run([draw(fresh.job)])
        once, twice = _arrays(fresh), _arrays(again)
        if any(_agree(name, once.get(name, np.nan), twice.get(name, np.nan)) for name in moved):
            raise InputError(_refusal(prepared, fresh.job, last, folder))


def _has_users_code(prepared: Prepared, key: str) -> bool:
    return bool(prepared.manifest.about[key].sources.keys() - {REVISION})


def _arrays(chunk: Chunk) -> dict[str, np.ndarray]:
    """By column and horizon, as "kappa.0". Less the times, and the indices of its own texts."""
    with np.load(io.BytesIO(chunk.content)) as arrays:
        columns = {key: key.rpartition(".")[0] for key in arrays}
        left_out = ("", "reason", WARNING, SECONDS)
        return {key: arrays[key] for key, column in columns.items() if column not in left_out}


def _moved(fresh: Chunk, stored: ChunkFile, in_standard_errors: bool) -> list[str]:
    n, moved = len(fresh.paths), []
    for key, values in _arrays(fresh).items():
        if key not in stored.members:
            if ":" in key or TRUTH in key:  # a column that an earlier release did not store
                continue
            before = np.full(n, np.nan)
        else:
            before = stored.array(key)[:n]
        slack = _STANDARD_ERRORS * _standard_errors(stored, key, n) if in_standard_errors else 0.0
        if not _agree(key, values, before, slack):
            moved.append(key)
    return moved


def _standard_errors(stored: ChunkFile, key: str, n: int) -> Any:
    """Of the output that this column is a part of, on the first `n` paths."""
    column, _, horizon = key.rpartition(".")
    output = next((column.removesuffix(part) for part in PARTS if column.endswith(part)), column)
    if (se := f"{output}_se.{horizon}") in stored.members:
        return np.nan_to_num(stored.array(se)[:n], posinf=0)
    # Beside outputs that have one, its spread over the paths stands in.
    states_errors = any(name.endswith("_se") for name in stored.contents.columns)
    if states_errors and output in stored.contents.outputs and key in stored.members:
        values = stored.array(key)
        return np.std(values[np.isfinite(values)]) if np.isfinite(values).any() else 0.0
    return 0.0


def _agree(key: str, values: Any, before: Any, slack: Any = 0.0) -> bool:
    tolerance = _TOLERANCE if key.rpartition(".")[0] in STATISTICS else _OUTPUT_TOLERANCE
    size = np.median(np.abs(np.nan_to_num(before, posinf=0, neginf=0)))
    return bool(np.allclose(values, before, tolerance, tolerance * size + slack, equal_nan=True))


def _refusal(prepared: Prepared, key: str, last: dict[str, str], folder: Path) -> str:
    manifest, method = prepared.manifest, prepared.jobs[key].method
    names = [
        name
        for jobs in manifest.jobs
        for name, job in jobs.items()
        if key in (job, manifest.about[job].gridfree, manifest.about[job].controls)
    ]
    if _has_users_code(prepared, key):
        cause = "something that its plug-in uses has changed"
    else:
        cause = (
            f"`scheme: {method.scheme}` with `observe: {method.observe}` and `estimator: "
            f"{method.estimator}` has changed since jhmc {last['jhmc']} (source {last['source']})"
        )
    return (
        f"{folder}: method {names[0]} no longer gives its stored numbers: {cause}. {remedy(names)}"
    )
