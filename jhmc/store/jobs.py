"""A job: one method in one cell, less all that cannot affect its numbers."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

from jhmc.config.setting import Method, Setting
from jhmc.errors import InputError
from jhmc.estimators.likelihood.fit import MIN_STEPS
from jhmc.model.fields import KeyProblem
from jhmc.model.jumps import JumpLaw
from jhmc.model.parameters import Model
from jhmc.sampling.gridfree.steps import choose_steps
from jhmc.sampling.schemes import SCHEMES
from jhmc.sampling.walk import Engine, Grid

MAX_STEPS = 10**8  # in a path
MAX_OBSERVATIONS = 10**7  # of a path
MAX_JUMPS_PER_STEP = 1000
MAX_FELLER_RATIO = 1e9


@dataclass(frozen=True)
class Job:
    model: Model
    jumps: JumpLaw | None
    horizons: tuple[float, ...]
    method: Method
    seed: int

    @classmethod
    def of(cls, setting: Setting, name: str) -> "Job":
        method = setting.methods[name]
        jumps = None if method.observe == "brownian" else setting.jumps
        # Estimators see only returns, so s0 affects none of them.
        model = setting.model.model_copy(update={"s0": 1.0})
        return cls(model, jumps, setting.horizons, method, setting.seed or 0)

    @cached_property
    def key(self) -> str:
        """The same for equal jobs, so that a method which a swept key leaves alone runs once."""
        blocks = [
            b and b.model_dump(exclude_none=True) for b in (self.model, self.jumps, self.method)
        ]
        text = json.dumps([*blocks, self.horizons, self.seed], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def grid(self, engine: Engine = "numpy") -> Grid:
        assert self.method.dt is not None
        return Grid(self.model, self.jumps, self.method.scheme, self.method.dt, self.seed, engine)

    @cached_property
    def steps(self) -> int:
        """In a path."""
        if self.method.on_grid:
            return self.grid().steps(self.horizons[-1])
        return sum(choose_steps(self.model, self.horizons, self.method.steps))

    def check(self, name: str) -> None:
        """Refuse a job that cannot be run, or whose numbers would mean nothing."""
        m, here = self.model, ("methods", name)
        if m.feller_ratio < 1 and not self.method.discrete:
            raise KeyProblem(
                ("model", "sigma"),
                f"the MLE needs 2*theta*kappa >= sigma^2, but the Feller ratio is "
                f"{m.feller_ratio:.12g}. The largest valid sigma is "
                f"{(2 * m.theta * m.kappa) ** 0.5!r}, which is `feller_ratio: 1`",
            )
        if m.feller_ratio > MAX_FELLER_RATIO:
            raise KeyProblem(
                ("model", "sigma"),
                f"gives a Feller ratio over {MAX_FELLER_RATIO:.0e}, where Y is so nearly constant "
                "that rounding would decide the estimates. Raise it",
            )
        if self.method.on_grid:
            self.check_grid(here)
            if self.method.every:
                _check_fit((*here, "every"), self.method.every, "T", self.horizons[0], MIN_STEPS)
            return
        try:
            choose_steps(m, self.horizons, self.method.steps)
        except InputError as error:
            raise KeyProblem(here, str(error)) from None

    def check_grid(self, here: tuple[str, ...]) -> None:
        grid, every = self.grid(), self.method.every
        if why := SCHEMES[grid.scheme].refusal(self.model, grid.dt):
            raise KeyProblem((*here, "scheme"), f"{grid.scheme} {why}")
        if self.steps > MAX_STEPS:
            many = f"gives {self.steps:.3g} steps a path; the limit is {MAX_STEPS:.0e}"
            raise KeyProblem((*here, "dt"), f"{many}. Take a longer step")
        if every:
            _check_fit((*here, "dt"), grid.dt, "every", every, least=1)
            if self.horizons[-1] / every > MAX_OBSERVATIONS:
                many = f"gives over {MAX_OBSERVATIONS:.0e} observations a path"
                raise KeyProblem((*here, "every"), f"{many}. Observe less often")
        for T in self.horizons:
            _check_fit((*here, "every" if every else "dt"), every or grid.dt, "T", T, least=2)
        if self.jumps and (n := self.jumps.rate() * grid.dt) > MAX_JUMPS_PER_STEP:
            raise KeyProblem(
                ("jumps",),
                f"gives {n:.3g} jumps a step; the limit is {MAX_JUMPS_PER_STEP}. "
                "Take a shorter dt, a lower intensity or a higher cutoff",
            )


def _check_fit(key: tuple[str, ...], step: float, name: str, span: float, least: int) -> None:
    n = max(round(span / step), least)
    if abs(span / step - n) > 1e-12 * n + 1e-9:
        problem = "does not divide" if span / step > least else f"leaves under {least} steps in"
        raise KeyProblem(
            key,
            f"{step:.10g} {problem} {name} = {span:.10g}. "
            f"A step that fits is {span:.15g}/{n} = {span / n:.6g}",
        )
