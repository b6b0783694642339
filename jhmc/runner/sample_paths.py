"""Whole sample paths of a config, to look at or to estimate from."""

import logging
import secrets
from collections.abc import Iterator

import numpy as np

from jhmc.config.job import NO_ESTIMATOR, Job
from jhmc.config.limits import check_grid
from jhmc.config.load import Config, Overrides, load_study
from jhmc.config.method import Method
from jhmc.config.setting import Setting
from jhmc.config.steps import MAX_OBSERVATIONS, with_steps
from jhmc.errors import InputError, unknown
from jhmc.model.fields import KeyProblem, number
from jhmc.model.sample_path import SamplePath
from jhmc.runner import plan
from jhmc.sampling.observers import grid_of
from jhmc.sampling.paths import observe

MAX_ROWS = MAX_OBSERVATIONS
_ROWS = 5000  # of a path whose config names no grid

log = logging.getLogger(__name__)


def sample_paths(
    config: Config,
    paths: int = 1,
    *,
    method: str | None = None,
    every: float | str | None = None,
    overrides: Overrides = (),
) -> list[SamplePath]:
    """The first paths of a config, up to its last horizon, at any Feller ratio.

    Each has the arrays `t`, `Y`, `log_S`, `L` and `jump`. `write_paths` writes or draws them.

    Args:
        config, overrides: As for `simulate`. A sweep must be pinned to one cell.
        paths: How many.
        method: Whose own paths they are, with its `noise`. By default the first that has
            `every`, or else the first on a grid. With no grid, they come from the exact scheme.
        every: The time between rows, such as "1/252", in place of the method's.
    """
    study = load_study(config, overrides, estimable=False).seeded(secrets.randbits(48))
    if len(study.cells) > 1:
        keys = ", ".join(study.cells[0].values)
        raise InputError(f"{study.name} sweeps {keys}; choose one cell with --set KEY=VALUE")
    s = study.cells[0].setting
    try:
        chosen = _method(s, method, None if every is None else number(every))
        job = Job(s.model, s.jumps, s.horizons[-1:], chosen, s.seed or 0, NO_ESTIMATOR)
        grid = grid_of(job.sampler)
        check_grid(grid, job.horizons, chosen.every, ())
    except ValueError as error:
        key = f"{error.key[-1]}: " if isinstance(error, KeyProblem) else ""
        raise InputError(f"{study.name}: {key}{error}") from None
    T, step = s.horizons[-1], chosen.every or grid.dt
    if not 1 <= paths <= MAX_ROWS // round(T / step):
        raise InputError(
            f"{paths:,} paths of {T / step:,.0f} steps: give at least one path and at most "
            f"{MAX_ROWS:,} rows in all. Lower --paths, or raise --every"
        )
    log.info(f"Scheme {grid.scheme}, dt = {grid.dt:.6g}, rows {step:.6g} apart, seed {s.seed}.")
    if chosen.noise:
        log.info(f"log_S has the method's noise, of sd {chosen.noise:g}.")
    if not chosen.every:
        log.info("Rows at the scheme's own step bias estimates of σ and ρ; --every avoids that.")
    return list(_draw(job, paths, step))


def _method(s: Setting, name: str | None, every: float | None) -> Method:
    if name is not None and name not in s.methods:
        raise ValueError(unknown("method", name, s.methods))
    if every is not None and not 1e-9 <= every <= 1e12:
        raise ValueError(f"--every must be a positive time, not {every:g}")
    ranked = sorted(s.methods.values(), key=lambda m: (not m.every, not m.on_grid))
    method = ranked[0] if name is None else s.methods[name]
    if method.on_grid and every is None:
        return method
    keys = {"observe": "data", "every": every or s.horizons[-1] / _ROWS, "noise": method.noise}
    keys |= {"scheme": method.scheme} if method.on_grid else {}
    return with_steps({"": Method.model_validate(keys)}, s.model, s.horizons[-1])[""]


def _draw(job: Job, paths: int, step: float) -> Iterator[SamplePath]:
    (work,) = plan.with_engines([plan.Work(job.sampler, {"": job}, range(paths))], "auto")
    grid, T = grid_of(work.sampler.usable()), job.horizons[-1]
    t = np.linspace(0, T, round(T / step) + 1)
    for index, seen in enumerate(observe(grid, T, step, range(paths), ("Y", "log_S", "L", "J"))):
        if (failed := np.flatnonzero(~(seen["Y"] >= 0))).size:
            log.warning(f"Path {index} reaches Y < 0 by t = {t[failed[0]]:g}, and ends there.")
        log_S = job.observer.noisy(seen["log_S"], job.sampler, index)
        columns = t, seen["Y"], log_S, seen["L"], np.diff(seen["J"], prepend=0.0)
        yield SamplePath(*(column[: failed[0] if failed.size else None] for column in columns))
