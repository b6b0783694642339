"""Whole sample paths of a config, to look at or to estimate from."""

import logging
import secrets
from collections.abc import Iterator

import numpy as np

from jhmc.config.job import NO_ESTIMATOR, Job
from jhmc.config.limits import check_grid, check_noise
from jhmc.config.load import Config, Overrides, load_study
from jhmc.config.method import Method
from jhmc.config.setting import Setting
from jhmc.config.steps import MAX_OBSERVATIONS, with_steps
from jhmc.errors import InputError, advice, unknown
from jhmc.model.fields import KeyProblem, number
from jhmc.model.sample_path import SamplePath
from jhmc.runner import plan
from jhmc.runner.engines import with_engines
from jhmc.sampling.observers import OBSERVERS, grid_of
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
    """Draw whole paths of a config's model, to look at or to estimate from.

    They are the first paths that a method of the study would see, up to its last horizon. Any
    Feller ratio will do, and nothing is stored. `jhmc.write_paths` writes or draws them.

    Args:
        config: A YAML file, the name of a shipped config, or a mapping with the same keys.
        paths: How many paths to draw.
        method: The method whose paths they are, with its `noise`. By default it is the first that
            has `every`, or else the first on a grid. With no grid, they come from the exact scheme.
        every: The time between rows, such as "1/252", in place of the method's.
        overrides: Dotted keys of the config to set. They must pin a sweep to one cell.

    Returns:
        The paths, each with the arrays `t`, `Y`, `log_S`, `L` and `jump`, and with `Y_jump` where
        the variance jumps.

    Raises:
        InputError: If the config is not valid, or asks for over ten million rows.

    Example:
        >>> (path,) = jhmc.sample_paths("market", overrides={"horizons": 2})
        >>> path.t[-1].item(), path.Y.shape
        (2.0, (505,))
    """
    study = load_study(config, overrides, estimable=False).seeded(secrets.randbits(48))
    if len(study.cells) > 1:
        keys = ", ".join(study.cells[0].values)
        raise InputError(f"{study.name} sweeps {keys}; choose one cell with --set KEY=VALUE")
    setting = study.cells[0].setting
    T, seed = setting.horizons[-1], setting.seed or 0
    try:
        chosen = _method(setting, method, None if every is None else number(every))
        job = Job(setting.model, setting.jumps, (T,), chosen, seed, NO_ESTIMATOR)
        grid = grid_of(job.sampler)
        check_grid(grid, job.horizons, chosen.every, ())
        check_noise(chosen, T, ())
    except ValueError as error:
        key = f"{error.key[-1]}: " if isinstance(error, KeyProblem) else ""
        raise InputError(f"{study.name}: {key}{error}") from None
    step = chosen.every or grid.dt
    if not 1 <= paths <= MAX_ROWS // round(T / step):
        raise InputError(
            f"{paths:,} paths of {T / step:,.0f} steps: give at least one path and at most "
            f"{MAX_ROWS:,} rows in all. Lower --paths, or raise --every"
        )
    log.info(f"Scheme {grid.scheme}, dt = {grid.dt:.6g}, rows {step:.6g} apart, seed {seed}.")
    if chosen.noise:
        log.info(f"log_S has the method's noise, of sd {chosen.noise:g}.")
    if chosen.observe not in OBSERVERS:
        log.info(f"These are the true paths, before the observer {chosen.observe} sees them.")
    if not chosen.every:
        log.info(
            advice("Rows at the scheme's own step bias estimates of σ and ρ; --every avoids that.")
        )
    return list(_draw(job, paths, step))


def _method(setting: Setting, name: str | None, every: float | None) -> Method:
    methods, T = setting.methods, setting.horizons[-1]
    if name is not None and name not in methods:
        raise ValueError(unknown("method", name, methods))
    if every is not None and not 1e-9 <= every <= 1e12:
        raise ValueError(f"--every must be a positive time, not {every:g}")
    ranked = sorted(methods.values(), key=lambda m: (not m.every, not m.on_grid))
    method = ranked[0] if name is None else methods[name]
    if method.on_grid and every is None:
        return method
    keys = {"observe": "data", "every": every or T / _ROWS, "noise": method.noise}
    keys |= {"scheme": method.scheme} if method.on_grid else {}
    return with_steps({"": Method.model_validate(keys)}, setting.model, T)[""]


def _draw(job: Job, paths: int, step: float) -> Iterator[SamplePath]:
    (work,) = with_engines([plan.Work(job.sampler, {"": job}, range(paths))], "auto")
    grid, T = grid_of(work.sampler.usable()), job.horizons[-1]
    t = np.linspace(0, T, round(T / step) + 1)
    names = ["Y", "log_S", "L", "J", *(["variance_jumps"] if grid.variance_jumps else [])]
    for index, series in enumerate(observe(grid, T, step, range(paths), names)):
        if (failed := np.flatnonzero(~(series["Y"] >= 0))).size:
            log.warning(f"Path {index} reaches Y < 0 by t = {t[failed[0]]:g}, and ends there.")
        log_S = job.observer.noisy(series["log_S"], job.sampler, index)
        columns = [t, series["Y"], log_S, series["L"], np.diff(series["J"], prepend=0.0)]
        if grid.variance_jumps:
            columns.append(np.append(0.0, series["variance_jumps"]))
        yield SamplePath(*(column[: failed[0] if failed.size else None] for column in columns))
