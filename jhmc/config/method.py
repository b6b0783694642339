"""What a config may say of a method: its sampler, its observer and its estimator."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, model_validator

from jhmc.errors import unknown
from jhmc.estimators.contract import Setup
from jhmc.model.fields import Block, KeyProblem, Number, Whole
from jhmc.model.jumps import JumpLaw
from jhmc.model.parameters import Known, Model, Scale
from jhmc.sampling.observers import OBSERVERS, Observer, UsersObserver
from jhmc.sampling.schemes import SCHEMES
from jhmc.sampling.substeps import exact_enough

GRIDFREE = "gridfree"
EXACT = "chi2"
MAX_PATHS = 10**9

_ALSO = {"every": ", or an observer of your own", "noise": "; your own observer adds its own"}

Paths = Annotated[Whole, Field(ge=1, le=MAX_PATHS)]


class Assumed(Block):
    """σ and ρ, where the estimator takes them to be other than they are."""

    sigma: Scale | None = None
    rho: Annotated[Number, Field(gt=-1, lt=1)] | None = None


class Method(Block):
    observe: str = "brownian"
    observer_options: dict[str, JsonValue] | None = None
    every: Scale | None = None
    dt: Scale | None = None
    scheme: str
    i3: Literal["ito", "sum"] | None = None
    steps: Annotated[Whole, Field(ge=1)] | None = None
    noise: Annotated[Number, Field(ge=0, le=10)] | None = None
    noise_every: Scale | None = None
    estimator: str
    options: dict[str, JsonValue] | None = None
    assume: Assumed | None = None
    paths: Paths | None = None

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = {
            key: value
            for key, value in data.items()
            if value is not None or key not in cls.model_fields
        }
        observe = data.get("observe", "brownian")
        if not isinstance(observe, str):
            raise KeyProblem("observe", unknown("observer", observe, OBSERVERS))
        observer = _observer_class(observe)
        # Observations are of exact paths. A bare `dt` is the paper's experiment, with its scheme.
        observed = "every" in data or "every" in observer.keys
        scheme = EXACT if observed else "implicit" if "dt" in data else GRIDFREE
        defaults = {"scheme": scheme, "estimator": observer.estimator}
        if "i3" in observer.keys and data.get("scheme", scheme) != GRIDFREE:
            defaults["i3"] = "ito"
        return defaults | data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.scheme not in (GRIDFREE, *SCHEMES):
            raise KeyProblem("scheme", unknown("scheme", self.scheme, (GRIDFREE, *SCHEMES)))
        observer = _observer_class(self.observe)
        if self.observer_options and self.observe in OBSERVERS:
            why = f"is for an observer of your own; `observe: {self.observe}` takes none"
            raise KeyProblem("observer_options", why)
        if not self.on_grid:
            needs_grid = "needs a grid, such as {scheme: chi2, dt: 0.01}; gridfree has none"
            if observer.sees_prices:
                raise KeyProblem("observe", f"{self.observe} {needs_grid}")
            for key in ("every", "dt", "i3"):
                if getattr(self, key) is not None:
                    raise KeyProblem(key, f"this key {needs_grid}")
        elif self.steps is not None:
            raise KeyProblem("steps", "is for gridfree; a grid takes dt")
        for key in ("every", "i3", "noise"):
            if getattr(self, key) is not None and key not in observer.keys:
                others = [f"`observe: {name}`" for name, o in OBSERVERS.items() if key in o.keys]
                raise KeyProblem(key, f"is only for {' or '.join(others)}{_ALSO.get(key, '')}")
        if self.noise_every and not (self.every and "noise" in observer.keys):
            raise KeyProblem("noise_every", "is only for `observe: data` or `observe: price_only`")
        if "every" in observer.keys and self.every is None:
            raise KeyProblem("every", "missing; give the time between observations, such as 1/252")
        if self.on_grid and self.dt is None and self.every is None:
            raise KeyProblem("dt", "missing; a grid needs a step, such as dt: 0.01")
        return self

    def observes_inexact_paths(self, model: Model) -> bool:
        """Whether its rows come from a scheme or a step that is worse than the default."""
        if self.every is None or self.dt is None:
            return False
        return not (self.scheme == EXACT and exact_enough(model, self.every, self.dt))

    def shares_paths_with(self, other: "Method") -> bool:
        """Whether the two see the same Y on each path, and the same price if both see one."""
        same_step = math.isclose(self.dt or 0, other.dt or 0, rel_tol=1e-12)
        return same_step and (self.scheme, self.steps) == (other.scheme, other.steps)

    @property
    def on_grid(self) -> bool:
        return self.scheme != GRIDFREE

    @property
    def observer(self) -> Observer:
        return _observer_class(self.observe)(self.every, self.i3, self.noise, self.noise_every)

    @property
    def assumed(self) -> dict[str, float]:
        return self.assume.model_dump(exclude_none=True) if self.assume else {}

    def known(self, model: Model, y0: Any) -> Known:
        """What its estimator is told."""
        return Known(model.sigma, model.rho, y0)._replace(**self.assumed)

    def setup(self, model: Model, jumps: JumpLaw | None, T: float) -> Setup:
        """What its estimator is asked to do."""
        return Setup(model, jumps, T, self.observe, self.every, self.options or {})

    def without_grid(self) -> "Method | None":
        """The same estimator in continuous time, if the grid is all that would differ."""
        if not self.on_grid or self.noise or self.observer.gives != "statistics":
            return None
        kept = {"estimator": self.estimator, "options": self.options, "assume": self.assume}
        return Method.model_validate(kept)


def _observer_class(name: str) -> type[Observer]:
    """Any other name is of a user's observer, which need not be loaded to read a run."""
    return OBSERVERS.get(name, UsersObserver)
