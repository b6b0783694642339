"""A study config at a result's estimates, to see their sampling error by simulation."""

from os import PathLike
from pathlib import Path

from jhmc import compiling
from jhmc.data.result import Result, fraction
from jhmc.errors import InputError
from jhmc.estimators.likelihood.records import JUMP_PARAMETERS, TRADING_DAYS
from jhmc.files import write_text
from jhmc.model.parameters import PARAMETERS
from jhmc.report.estimate import check_suffix
from jhmc.text import wrap

CPU_SECONDS = 100  # a minute on two cores, less the start and the figures
FEWEST_PATHS = 20
# Seconds for a fit and for each of its steps, and to draw a row. They were measured on an AMD
# EPYC (Zen 5) at the estimates of real series, which are within a factor of 2 of them.
_OBSERVED, _COMPILED, _NUMPY = (0.027, 1e-5), (0.1, 1.5e-5), (0.2, 7e-5)
_A_ROW = 3e-7
_MOST_STEPS = 40_000  # beyond which the fit sums rows into blocks
FIVE_MINUTES = 1 / (TRADING_DAYS * 78)  # the usual returns behind a realised variance


def write_study_config(
    result: Result, file: str | PathLike[str], *, overwrite: bool = False
) -> Path:
    """Write a config at the estimates, for `simulate`, that takes about a minute on two cores.

    A file that jhmc did not write is kept unless `overwrite`.
    """
    check_suffix(path := Path(file), "config")
    return write_text(path, study_config(result), overwrite, result.files)


def study_config(result: Result) -> str:
    """The YAML of a study that applies the same estimator to data simulated at the estimates."""
    found, given = result.estimates, result.observations
    if missing := [name for name in PARAMETERS if name not in found]:
        raise InputError(
            f"no config was written, since it needs {', '.join(missing)}: "
            f"{result.fit.withheld[missing[0]]}. Give a longer series, or leave out --config"
        )
    theta, kappa, sigma, rho = (found[name].value for name in ("theta", "kappa", "sigma", "rho"))
    if min(theta, kappa) <= 0 or abs(float(f"{rho:.6g}")) >= 1:
        raise InputError(
            "no config was written, since the model needs θ > 0, κ > 0 and |ρ| < 1, and the "
            "estimates break that. Check the data, or give a longer series"
        )

    def line(key: str, name: str) -> str:
        return f"  {key}: {found[name].value:.6g}  # standard error {found[name].se:.2g}"

    if lacking := [name for name in JUMP_PARAMETERS if name not in found]:
        jumps = [_comment(f"No jumps: {result.fit.withheld[lacking[0]]}.")]
    else:
        jumps = ["jumps:", "  law: normal"]
        jumps += [line(name.removeprefix("jump_"), name) for name in JUMP_PARAMETERS]
    parts = 1 if given.realised is None else max(1, round(given.dt / FIVE_MINUTES))
    observe = "price_only" if given.variance is None else "data"
    lines = [
        _comment(f"The model at the estimates from {result.sources}."),
        _comment(
            "`jhmc simulate` on this file shows their bias and spread if the model is true. It "
            "does not cover a misfit, and it simulates no nights or gaps."
            + " Five-minute prices stand in for the realised variance."
            * (parts > 1)
        ),
        f"model:  # Feller ratio {2 * theta * kappa / sigma**2:.3g}",
        *(line(name, name) for name in PARAMETERS),
        "  y0: stationary",
        *jumps,
        f"horizons: [{fraction(given.dt, result.usable_steps)}]  # the data's steps, in years",
        f"paths: {_paths(result, parts)}  # about a minute on two cores; more are more precise",
        "seed: 1",
        "methods:",
        f"  {observe}: {{observe: {observe}, every: {fraction(given.dt / parts)}}}",
        "measures: [bias, rmse, coverage]",
    ]
    return "\n".join(lines) + "\n"


def _paths(result: Result, parts: int) -> int:
    """From the size of the data and not from a clock, so that the same data give one config."""
    rows = result.usable_steps * parts
    if result.observations.variance is not None:
        (a_fit, a_step), steps = _OBSERVED, min(rows, _MOST_STEPS)
    else:
        a_fit, a_step = _COMPILED if compiling.installed() else _NUMPY
        steps = min(rows, round(365 * result.years))
        if steps < rows / 2:  # rows within a day make one step, whose reading doubles the cost
            a_fit, a_step = 2 * a_fit, 2 * a_step
    paths = CPU_SECONDS / (a_fit + a_step * steps + _A_ROW * rows)
    return max(FEWEST_PATHS, int(float(f"{paths:.2g}")))


def _comment(text: str) -> str:
    return "\n".join(f"# {line.strip()}" for line in wrap(text, "  ").splitlines())
