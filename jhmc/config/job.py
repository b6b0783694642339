"""A job: one method in one cell, as a sampler, an observer and an estimator."""

from dataclasses import dataclass
from functools import cached_property

from jhmc.config.method import Method
from jhmc.config.setting import Setting
from jhmc.errors import InputError
from jhmc.estimators.contract import Estimator
from jhmc.model.jumps import JumpLaw
from jhmc.model.parameters import Model
from jhmc.sampling.observers import Observer
from jhmc.sampling.samplers import Continuous, OnGrid, Sampler
from jhmc.sampling.walk import Grid


@dataclass(frozen=True)
class Job:
    """It holds nothing that cannot affect its numbers, so that equal jobs run once."""

    model: Model
    jumps: JumpLaw | None
    horizons: tuple[float, ...]
    method: Method
    seed: int
    estimator: Estimator

    @classmethod
    def of(cls, setting: Setting, method: Method, estimator: Estimator) -> "Job":
        model, observer = setting.model, method.observer
        jumps = setting.jumps if observer.sees_prices else None
        if observer.gives == "statistics":  # which depend on returns alone
            model = model.model_copy(update={"s0": 1.0})
        method = method.model_copy(update={"paths": None})
        return cls(model, jumps, setting.horizons, method, setting.seed or 0, estimator)

    @cached_property
    def sampler(self) -> Sampler:
        method, paths = self.method, (self.model, self.horizons, self.seed)
        if method.dt is None:
            return Continuous(*paths, method.steps)
        return OnGrid(*paths, Grid(self.model, self.jumps, method.scheme, method.dt, self.seed))

    @cached_property
    def observer(self) -> Observer:
        return self.method.observer

    def without_grid(self) -> "Job | None":
        """The grid-free job that shows what this one's grid does, if there can be one."""
        if (method := self.method.without_grid()) is None:
            return None
        job = Job(self.model, None, self.horizons, method, self.seed, self.estimator)
        try:
            return job if job.sampler.steps else None
        except InputError:  # a model beyond the grid-free sampler's reach
            return None
