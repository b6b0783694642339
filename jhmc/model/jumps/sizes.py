"""The built-in compound Poisson laws, which differ in the sizes of their jumps."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from jhmc.model.fields import KeyProblem, Number, Positive
from jhmc.model.jumps.law import CompoundPoisson
from jhmc.model.statistics import Array


class Normal(CompoundPoisson):
    """Normal jumps, as in Merton's and Bates's models."""

    law: Literal["normal"] = "normal"
    mean: Number = 0.0
    sd: Annotated[Number, Field(ge=0)]

    def sizes(self, rng: np.random.Generator, n: int) -> Array:
        return rng.normal(self.mean, self.sd, n)

    def moments(self) -> tuple[float, float]:
        return self.mean, self.sd

    def has_fourth_moment(self) -> bool:
        return True

    def mean_ratio(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.exp(self.mean + self.sd * self.sd / 2))


class Exponential(CompoundPoisson):
    """One-sided jumps, downward where `mean` is negative."""

    law: Literal["exponential"] = "exponential"
    mean: Number

    def sizes(self, rng: np.random.Generator, n: int) -> Array:
        return self.mean * rng.standard_exponential(n)

    def moments(self) -> tuple[float, float]:
        return self.mean, abs(self.mean)

    def has_fourth_moment(self) -> bool:
        return True

    def mean_ratio(self) -> float:
        return 1 / (1 - self.mean) if self.mean < 1 else math.inf


class Kou(CompoundPoisson):
    """Exponential jumps, upward with probability `p_up`. Both means are sizes, so positive."""

    law: Literal["kou"] = "kou"
    p_up: Annotated[Number, Field(ge=0, le=1)]
    mean_up: Positive
    mean_down: Positive

    def sizes(self, rng: np.random.Generator, n: int) -> Array:
        means = np.where(rng.random(n) < self.p_up, self.mean_up, -self.mean_down)
        return means * rng.standard_exponential(n)

    def moments(self) -> tuple[float, float]:
        p, up, down = self.p_up, self.mean_up, self.mean_down
        mean = p * up - (1 - p) * down
        return mean, math.sqrt(2 * (p * up * up + (1 - p) * down * down) - mean * mean)

    def has_fourth_moment(self) -> bool:
        return True

    def mean_ratio(self) -> float:
        up = self.p_up / (1 - self.mean_up) if self.mean_up < 1 else math.inf
        return (up if self.p_up else 0.0) + (1 - self.p_up) / (1 + self.mean_down)


class Scipy(CompoundPoisson):
    """Sizes from any law of `scipy.stats`, kept by its name and arguments."""

    law: Literal["scipy"] = "scipy"
    name: str
    arguments: dict[str, Number] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _exists(self) -> Self:
        from scipy import stats

        family: Any = vars(stats).get(self.name)
        if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
            raise KeyProblem("name", f"scipy.stats has no univariate law named {self.name!r}")
        try:
            valid = not np.isnan(family.support(**self.arguments)).any()
        except TypeError:
            valid = False
        if not valid:
            takes = ", ".join(_argument_names(family))
            raise KeyProblem("arguments", f"not valid for {self.name}, which takes {takes}")
        return self

    def sizes(self, rng: np.random.Generator, n: int) -> Array:
        from scipy import stats

        family, arguments, shift = getattr(stats, self.name), dict(self.arguments), 0.0
        if isinstance(family, stats.rv_discrete):
            # scipy would cut a shifted draw to a whole number, and it wants its counts as ints.
            shift = arguments.pop("loc", 0.0)
            arguments = {key: int(x) if x == int(x) else x for key, x in arguments.items()}
        return np.asarray(family.rvs(**arguments, size=n, random_state=rng), dtype=float) + shift

    def moments(self) -> tuple[float, float]:
        from scipy import stats

        with np.errstate(all="ignore"):
            mean, variance = getattr(stats, self.name).stats(**self.arguments, moments="mv")
            return mean, np.sqrt(variance)

    def has_fourth_moment(self) -> bool:
        from scipy import stats

        with np.errstate(all="ignore"):
            return bool(np.isfinite(getattr(stats, self.name).stats(**self.arguments, moments="k")))


def _argument_names(family: Any) -> list[str]:
    shapes = (family.shapes or "").replace(",", " ").split()
    return [*shapes, "loc", *(["scale"] if hasattr(family, "pdf") else [])]


def by_name(frozen: Any) -> dict[str, Any]:
    """The keys of `Scipy` that stand for a frozen scipy.stats law."""
    from scipy import stats

    family = frozen.dist
    if type(vars(stats).get(family.name)) is not type(family):
        raise KeyProblem("law", "only a law that scipy.stats has by name can be stored")
    arguments = dict(zip(_argument_names(family), frozen.args, strict=False)) | frozen.kwds
    return {"law": "scipy", "name": family.name, "arguments": arguments}
