"""The parameters of the model (1.3), and the regime that they put it in."""

import math
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field, PlainValidator, TypeAdapter, model_validator

from jhmc.model.fields import Block, KeyProblem, Number, Positive

DRIFT = ("theta", "kappa", "mu")  # ψ, which the MLE estimates
PARAMETERS = (*DRIFT, "sigma", "rho")

# Far outside any use, and narrow enough that no formula overflows.
Scale = Annotated[Number, Field(ge=1e-12, le=1e12)]


def _start(value: Any) -> Any:
    if isinstance(value, str) and value.strip().lower() == "stationary":
        return "stationary"
    if isinstance(value, str) and value.isalpha() and len(value) > 2:  # longer than e and pi
        raise ValueError(f"{value!r} is neither a number nor `stationary`")
    return _scale().validate_python(value)


@cache
def _scale() -> TypeAdapter[float]:
    return TypeAdapter(Scale)


class Known(NamedTuple):
    """What the paper takes as known, and so all that an estimator is told of the model.

    A method's `assume` replaces σ or ρ here, and leaves the paths as they are.

    Attributes:
        sigma: The volatility of the variance.
        rho: The correlation between the moves of the price and of the variance.
        y0: The variance at time 0. From a stationary start it is the path's own, and so an array
            where the estimator sees the `Statistics` of many paths.
    """

    sigma: float
    rho: float
    y0: Any


class _ByFellerRatio(BaseModel, defer_build=True):
    theta: Scale
    kappa: Scale
    feller_ratio: Scale


class Model(Block):
    """The parameters of the variance Y and the price S, apart from the jumps L.

    The model is the paper's (1.3)::

        dY = κ(θ − Y) dt + σ√Y dW
        dS/S = μ dt + √Y (ρ dW + √(1 − ρ²) dB) + dL

    Give the parameters as keywords. Each may be a number, or arithmetic such as "1 - sqrt(e)".
    The Feller ratio 2θκ/σ² may be given as `feller_ratio`, in place of `sigma`. A model cannot be
    changed once it is made.

    Attributes:
        theta: The long-run mean of the variance.
        kappa: The speed at which the variance returns to θ.
        mu: The price's drift between jumps.
        sigma: The volatility of the variance.
        rho: The correlation between the moves of the price and of the variance.
        y0: The variance at time 0, by default θ. With "stationary", each path starts from its own
            draw of the variance's long-run law.
        s0: The price at time 0, by default 100.

    Example:
        >>> model = jhmc.Model(theta=0.04, kappa=4, mu=0.08, feller_ratio=2, rho=-0.7)
        >>> model.sigma, model.y0, model.critical
        (0.4, 0.04, False)
    """

    other_keys = ("feller_ratio",)

    theta: Scale
    kappa: Scale
    mu: Annotated[Number, Field(ge=-1e12, le=1e12)]
    sigma: Scale
    rho: Annotated[Number, Field(gt=-1, lt=1)]
    y0: Annotated[float | Literal["stationary"], PlainValidator(_start)]
    s0: Positive = 100.0

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = {"y0": data.get("theta"), **data}
        if "feller_ratio" in data:
            if "sigma" in data:
                raise KeyProblem("feller_ratio", "give sigma or feller_ratio, not both")
            keys = _ByFellerRatio.model_validate(data)
            del data["feller_ratio"]
            data["sigma"] = math.sqrt(2 * keys.theta * keys.kappa / keys.feller_ratio)
        return data

    @property
    def feller_ratio(self) -> float:
        """F = 2θκ/σ². Within 1e-12 of 1 it is 1, since `sqrt(2)**2` exceeds 2 in floats."""
        F = 2 * self.theta * self.kappa / self.sigma**2
        return 1.0 if abs(F - 1) <= 1e-12 else F

    @property
    def stationary(self) -> bool:
        """Whether each path starts from its own draw of the variance's long-run law."""
        return self.y0 == "stationary"

    @property
    def critical(self) -> bool:
        """Whether θκ = σ²/2, the case of Theorem 5.3. Theorem 5.1 covers θκ > σ²/2."""
        return self.feller_ratio == 1
