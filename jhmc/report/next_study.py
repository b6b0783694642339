"""A study config at a result's estimates, to see their sampling error by simulation."""

from os import PathLike
from pathlib import Path

from jhmc.data.result import Result
from jhmc.data.wording import fraction
from jhmc.errors import InputError
from jhmc.estimators.likelihood.estimator import seconds
from jhmc.estimators.likelihood.records import TRADING_DAYS, Fit
from jhmc.files import write_text
from jhmc.model.parameters import PARAMETERS
from jhmc.report.estimate import check_suffix
from jhmc.text import wrap

CPU_SECONDS = 100  # a minute on two cores, less the start and the figures
FEWEST_PATHS = 20
FIVE_MINUTES = 1 / (TRADING_DAYS * 78)  # the usual returns behind a realised variance
JUMP_KEYS = {  # a config's, by the fit's names
    "intensity": "intensity",
    "jump_mean": "mean",
    "jump_sd": "sd",
    "variance_jump_mean": "variance_mean",
}


def write_study_config(
    result: Result, file: str | PathLike[str], *, overwrite: bool = False
) -> Path:
    """Write a study's config at a fit's estimates, to see their sampling error by simulation.

    The study applies the same estimator to paths of the fitted model, with the data's step and
    length. It has as many paths as take about a minute on two cores. This is `--config`.

    Args:
        result: A fit in which none of the model's five parameters was withheld.
        file: Where to write. Its name ends in .yaml or .yml.
        overwrite: Replace a file that jhmc did not write, or that has changed since.

    Returns:
        The file's path, which `simulate` takes.

    Raises:
        InputError: If a parameter was withheld, or if the file may not be replaced.
    """
    check_suffix(path := Path(file), "config")
    return write_text(path, study_config(result), overwrite, result.files)


def study_config(result: Result) -> str:
    """The YAML of a study that applies the same estimator to data simulated at the estimates."""
    fit, obs = result.fit, result.observations
    if missing := [name for name in PARAMETERS if name not in fit.estimates]:
        raise InputError(
            f"no config was written, since it needs {', '.join(missing)}: "
            f"{fit.withheld[missing[0]]}. Give a longer series, or leave out --config"
        )
    theta, kappa, sigma, rho = (fit.parameters[k] for k in ("theta", "kappa", "sigma", "rho"))
    if min(theta, kappa) <= 0 or abs(float(f"{rho:.6g}")) >= 1:
        raise InputError(
            "no config was written, since the model needs θ > 0, κ > 0 and |ρ| < 1, and the "
            "estimates break that. Check the data, or give a longer series"
        )
    parts = 1 if obs.realised is None else max(1, round(obs.dt / FIVE_MINUTES))
    observe = "price_only" if obs.variance is None else "data"
    method = f"observe: {observe}, every: {fraction(obs.dt / parts)}{_options(fit)}"
    purpose = (
        "`jhmc simulate` on this file shows their bias and spread if the model is true. It does "
        "not cover a misfit, and it simulates no nights or gaps."
    )
    if parts > 1:
        purpose += " Five-minute prices stand in for the realised variance."
    lines = [
        _comment(f"The model at the estimates from {result.sources}."),
        _comment(purpose),
        f"model:  # Feller ratio {2 * theta * kappa / sigma**2:.3g}",
        *(_line(fit, name, name) for name in PARAMETERS),
        "  y0: stationary",
        *_jumps(fit),
        f"horizons: [{fraction(obs.dt, result.usable_steps)}]  # the data's steps, in years",
        f"paths: {_paths(result, parts)}  # about a minute on two cores; more are more precise",
        "seed: 1",
        "methods:",
        f"  {observe}: {{{method}}}",
        "measures: [bias, rmse, coverage]",
    ]
    return "\n".join(lines) + "\n"


def _line(fit: Fit, key: str, name: str) -> str:
    if name in fit.held:
        remark = "held"
    elif name in fit.estimates:
        remark = f"standard error {fit.estimates[name].se:.2g}"
    else:
        remark = "fitted, but the data do not identify it"
    return f"  {key}: {fit.parameters[name]:.6g}  # {remark}"


def _jumps(fit: Fit) -> list[str]:
    """Withheld values too, since the five parameters were fitted beside them."""
    if not fit.parameters.get("intensity"):
        return []
    lines = [_line(fit, key, name) for name, key in JUMP_KEYS.items() if name in fit.parameters]
    return ["jumps:", "  law: normal", *lines]


def _options(fit: Fit) -> str:
    """Those that make the study's estimator the fit's. A filter would have nothing to estimate."""
    options = [] if fit.jumps == "price" else [f"jumps: {fit.jumps}"]
    held = [
        name for name in fit.held if name in (*PARAMETERS, *JUMP_KEYS) and name in fit.parameters
    ]
    if fit.jumps == "none":
        held = [name for name in held if name in PARAMETERS]
    if held and not set(PARAMETERS) <= set(held):
        values = ", ".join(f"{name}: {fit.parameters[name]:.6g}" for name in held)
        options.append(f"fix: {{{values}}}")
    return f", options: {{{', '.join(options)}}}" if options else ""


def _paths(result: Result, parts: int) -> int:
    """From the size of the data and not from a clock, so that the same data give one config."""
    obs, rows = result.observations, result.usable_steps * parts
    paths = CPU_SECONDS / seconds(rows, obs.dt / parts, obs.variance is not None, result.fit.jumps)
    return max(FEWEST_PATHS, int(float(f"{paths:.2g}")))


def _comment(text: str) -> str:
    return "\n".join(f"# {line.strip()}" for line in wrap(text, "  ").splitlines())
