"""Refusing a job that cannot be run, or whose numbers would mean nothing."""

from jhmc.config.job import Job
from jhmc.config.method import Method
from jhmc.config.steps import MAX_OBSERVATIONS
from jhmc.config.yaml_file import Key
from jhmc.errors import InputError
from jhmc.model.fields import KeyProblem
from jhmc.model.jumps import JumpLaw
from jhmc.sampling.grid import Grid
from jhmc.sampling.observers import OBSERVERS
from jhmc.sampling.samplers import OnGrid
from jhmc.sampling.schemes import SCHEMES

MAX_STEPS = 10**8  # in a path
MAX_JUMPS_PER_STEP = 1000
MAX_FELLER_RATIO = 1e9

_NO_VARIANCE_JUMPS = (
    "{} gives the MLE's statistics, which assume that Y is continuous, but `jumps.variance_mean` "
    "makes it jump. Take `observe: data`, `observe: price_only` or an observer of your own, "
    "with an `every` such as 1/252"
)


def check_job(job: Job, jumps: JumpLaw | None, name: str) -> None:
    """`jumps` are its cell's, whether or not the method of that `name` sees them."""
    here, method, estimator = ("methods", name), job.method, job.estimator
    if estimator.sees not in (None, job.observer.gives):
        able = [f"`observe: {key}`" for key, o in OBSERVERS.items() if o.gives == estimator.sees]
        raise KeyProblem((*here, "estimator"), f"{estimator.name} needs {' or '.join(able)}")
    if method.assumed and not estimator.uses_known:
        why = f"{estimator.name} estimates σ and ρ itself, and assumes neither; remove this key"
        raise KeyProblem((*here, "assume"), why)
    if jumps and jumps.moves_variance and job.observer.gives == "statistics":
        raise KeyProblem((*here, "observe"), _NO_VARIANCE_JUMPS.format(method.observe))
    if refusal := job.observer.refusal(job.model):
        raise KeyProblem(("model", "sigma"), refusal)
    if job.model.feller_ratio > MAX_FELLER_RATIO:
        raise KeyProblem(
            ("model", "sigma"),
            f"gives a Feller ratio over {MAX_FELLER_RATIO:.0e}, where Y is so nearly constant "
            "that rounding would decide the estimates. Raise it",
        )
    try:
        _ = job.sampler.steps  # the grid-free sampler refuses a model that is beyond its reach
    except InputError as error:
        raise KeyProblem(here, str(error)) from None
    if isinstance(job.sampler, OnGrid):
        check_grid(job.sampler.grid, job.horizons, method.every, here)
    if method.every:
        _check_fit((*here, "every"), method.every, "T", job.horizons[0], estimator.least_steps)
    check_noise(method, job.horizons[-1], here)
    try:
        for T in job.horizons:
            estimator.check(method.setup(job.model, jumps, T))
    except KeyProblem as problem:
        raise KeyProblem((*here, *problem.key), str(problem)) from None


def check_grid(grid: Grid, horizons: tuple[float, ...], every: float | None, here: Key) -> None:
    if why := SCHEMES[grid.scheme].refusal(grid.model, grid.dt):
        raise KeyProblem((*here, "scheme"), f"{grid.scheme} {why}")
    if (steps := grid.steps(horizons[-1])) > MAX_STEPS:
        many = f"gives {steps:.3g} steps a path; the limit is {MAX_STEPS:.0e}"
        raise KeyProblem((*here, "dt"), f"{many}. Take a longer step")
    if every:
        _check_fit((*here, "dt"), grid.dt, "every", every, least=1)
        if horizons[-1] / every > MAX_OBSERVATIONS:
            many = f"gives over {MAX_OBSERVATIONS:.0e} observations a path"
            raise KeyProblem((*here, "every"), f"{many}. Observe less often")
    for T in horizons:
        _check_fit((*here, "every" if every else "dt"), every or grid.dt, "T", T, 1 if every else 2)
    if grid.jumps and (n := grid.jumps.rate() * grid.dt) > MAX_JUMPS_PER_STEP:
        raise KeyProblem(
            ("jumps",),
            f"gives {n:.3g} jumps a step; the limit is {MAX_JUMPS_PER_STEP}. "
            "Take a shorter dt, a lower intensity or a higher cutoff",
        )


def check_law(law: JumpLaw | None) -> None:
    """For a user's law this takes a trial, so it is done once for all the cells that have it."""
    if law and (why := law.refusal()):
        raise KeyProblem("jumps", why)


def check_noise(method: Method, T: float, here: Key) -> None:
    if method.every and method.noise_every:
        _check_fit((*here, "noise_every"), method.noise_every, "every", method.every, least=1)
    key = "noise_every" if method.noise_every else "every" if method.every else "dt"
    if method.noise and round(T / getattr(method, key)) > MAX_OBSERVATIONS:
        many = f"gives over {MAX_OBSERVATIONS:.0e} noisy prices a path"
        raise KeyProblem((*here, key), f"{many}. Take a longer step")


def _check_fit(key: Key, step: float, name: str, span: float, least: int) -> None:
    n = max(round(span / step), least)
    if abs(span / step - n) > 1e-12 * n + 1e-9:
        problem = "does not divide" if span / step > least else f"leaves under {least} steps in"
        raise KeyProblem(
            key,
            f"{step:.10g} {problem} {name} = {span:.10g}. "
            f"A step that fits is {span:.15g}/{n} = {span / n:.6g}",
        )
