"""A study config at a result's estimates, to see their sampling error by simulation."""

from os import PathLike
from pathlib import Path

from jhmc.data.result import Result, fraction
from jhmc.errors import InputError
from jhmc.files import write_text
from jhmc.model.parameters import PARAMETERS, Model
from jhmc.report.estimate import check_suffix
from jhmc.sampling.schemes import closest_to_exact
from jhmc.text import wrap

MIN_JUMPS = 5  # fewer may all be false alarms
PATHS = 1000


def study_config(result: Result) -> str:
    """The YAML of a study that applies the same estimator to data simulated at the estimates."""
    if missing := [name for name in PARAMETERS if name not in result.estimates]:
        raise InputError(
            f"no config was written, since it needs {', '.join(missing)}: "
            f"{result.fit.withheld[missing[0]]}"
        )
    values = {name: float(f"{result.estimates[name].value:.6g}") for name in PARAMETERS}
    if min(values["theta"], values["kappa"]) <= 0 or abs(values["rho"]) >= 1:
        raise InputError(
            "no config was written, since the model needs θ > 0, κ > 0 and |ρ| < 1, and the "
            "estimates break that. Check the data, or give a longer series"
        )
    model = Model.model_validate(values)
    feller = model.feller_ratio
    # The implicit scheme is valid above 0.5, but chi2 is the more accurate near 0.
    scheme = "implicit" if feller >= 1 else closest_to_exact(model)
    observe = "data" if result.variance else "price_only"
    sources = " and ".join(str(source) for source in (result.price, result.variance) if source)
    dt = result.steps.dt
    lines = [
        _comment(f"The model at the estimates from {sources}."),
        _comment(
            "`jhmc simulate` on this file shows their bias and spread if the model is true. It "
            "does not cover a misfit, and it simulates no nights or gaps."
        ),
        f"model:  # Feller ratio {feller:.3g}",
        *(
            f"  {name}: {value:g}  # standard error {result.estimates[name].se:.2g}"
            for name, value in values.items()
        ),
        *_jumps(result),
        f"horizons: [{fraction(dt, result.usable_steps)}]  # the data's ordinary steps, in years",
        f"paths: {PATHS}",
        "seed: 1",
        "methods:",
        f"  {observe}: {{scheme: {scheme}, observe: {observe}, every: {fraction(dt)}}}",
    ]
    return "\n".join(lines) + "\n"


def _comment(text: str) -> str:
    return "\n".join(f"# {line.strip()}" for line in wrap(text, "  ").splitlines())


def _jumps(result: Result) -> list[str]:
    sizes = result.fit.jump_sizes
    if len(sizes) < MIN_JUMPS:
        return [f"# No jumps: {len(sizes)} found, and fitting a law takes {MIN_JUMPS}."]
    return [
        f"jumps:  # fitted to the {len(sizes)} found; smaller ones are part of mu",
        "  law: normal",
        f"  intensity: {len(sizes) / result.years:.4g}",
        f"  mean: {sizes.mean():.4g}",
        f"  sd: {sizes.std(ddof=1):.4g}",
    ]


def write_study_config(
    result: Result, file: str | PathLike[str], *, overwrite: bool = False
) -> Path:
    """Write a config at the estimates, for `simulate`.

    A file that jhmc did not write is kept unless `overwrite`.
    """
    check_suffix(path := Path(file), "config")
    return write_text(path, study_config(result), overwrite, result.files)
