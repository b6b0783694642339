"""A job: one method in one cell, as a sampler, an observer and an estimator."""

from dataclasses import dataclass, replace
from functools import cached_property

from jhmc.config.functions import Functions
from jhmc.config.method import Method
from jhmc.config.setting import Setting
from jhmc.errors import InputError
from jhmc.estimators.contract import Estimator
from jhmc.estimators.observer import ObserverFunction
from jhmc.estimators.outputs import needs_path
from jhmc.model.jumps import JumpLaw
from jhmc.model.parameters import Model
from jhmc.sampling.grid import Grid
from jhmc.sampling.observers import Observer, UsersObserver
from jhmc.sampling.samplers import Continuous, OnGrid, Sampler


def _no_estimates(x: object, known: object) -> dict[str, float]:
    return {}


# These stand where an estimator would, and are never called.
NO_ESTIMATOR = Estimator("(none)", _no_estimates)
_CONTROLS = Estimator("(controls)", _no_estimates)


@dataclass(frozen=True)
class Job:
    """It holds nothing that cannot affect its numbers, so that equal jobs run once."""

    model: Model
    jumps: JumpLaw | None
    horizons: tuple[float, ...]
    method: Method
    seed: int
    estimator: Estimator
    observer_function: ObserverFunction | None = None

    @classmethod
    def of(cls, setting: Setting, method: Method, functions: Functions) -> "Job":
        model, observer = setting.model, method.observer
        jumps = setting.jumps if observer.sees_prices else None
        if observer.gives == "statistics":  # which depend on returns alone
            model = model.model_copy(update={"s0": 1.0})
        method = method.model_copy(update={"paths": None})
        code = functions.estimator(method.estimator), functions.observer(method.observe)
        return cls(model, jumps, setting.horizons, method, setting.seed or 0, *code)

    @cached_property
    def sampler(self) -> Sampler:
        method, paths = self.method, (self.model, self.horizons, self.seed)
        if method.dt is None:
            return Continuous(*paths, method.steps)
        return OnGrid(*paths, Grid(self.model, self.jumps, method.scheme, method.dt, self.seed))

    @cached_property
    def observer(self) -> Observer:
        if self.observer_function:
            function = self.observer_function.bound(self.method.observer_options)
            return UsersObserver(self.method.every, function=function)
        return replace(self.method.observer, truth=needs_path(self.estimator))

    @property
    def holds_controls(self) -> bool:
        return self.estimator.name == _CONTROLS.name

    def controls(self) -> "Job":
        """The job that holds the control variates of this one's paths, for all who see them."""
        keys = self.method.model_dump(include={"scheme", "dt", "steps", "every"})
        keys["observe"] = "data" if self.observer.gives == "series" else self.method.observe
        method = Method.model_validate(keys | {"estimator": _CONTROLS.name})
        return Job(self.model, self.jumps, self.horizons, method, self.seed, _CONTROLS)

    def without_grid(self) -> "Job | None":
        """The grid-free job that shows what this one's grid does, if there can be one."""
        if self.holds_controls or (method := self.method.without_grid()) is None:
            return None
        job = Job(self.model, None, self.horizons, method, self.seed, self.estimator)
        try:
            return job if job.sampler.steps else None
        except InputError:  # a model beyond the grid-free sampler's reach
            return None
