"""What one cell of a study may say: the keys of a config, their defaults and their limits."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from jhmc.errors import unknown
from jhmc.model.fields import Block, KeyProblem, Whole, number
from jhmc.model.jumps import Jumps
from jhmc.model.parameters import DRIFT, PARAMETERS, Model, Scale
from jhmc.sampling.schemes import SCHEMES
from jhmc.sampling.substeps import SUBSTEPS

MAX_PATHS = 10**9
MAX_HORIZONS = 200
MAX_METHODS = 50
MAX_NAME = 60  # characters in a method's name

DEFAULT_METHODS = {"gridfree": {"scheme": "gridfree"}}


class Method(Block):
    """How paths are drawn, and what the estimator sees of them."""

    observe: Literal["brownian", "prices", "data", "price_only"] = "brownian"
    every: Scale | None = None
    dt: Scale | None = None
    scheme: str
    i3: Literal["ito", "sum"] | None = None
    steps: Annotated[Whole, Field(ge=1)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = {"scheme": "implicit" if "dt" in data or "every" in data else "gridfree", **data}
        if data["scheme"] != "gridfree":
            if data.get("observe") not in ("data", "price_only"):
                data["i3"] = data.get("i3") or "ito"
            if data.get("dt") is None and data.get("every") is not None:
                try:
                    data["dt"] = number(data["every"]) / SUBSTEPS
                except ValueError as error:
                    raise KeyProblem("every", str(error)) from None
        return data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.scheme not in ("gridfree", *SCHEMES):
            raise KeyProblem("scheme", unknown("scheme", self.scheme, ("gridfree", *SCHEMES)))
        if not self.on_grid:
            needs_grid = "needs a grid, such as {scheme: implicit, dt: 0.01}; gridfree has none"
            if self.observe != "brownian":
                raise KeyProblem("observe", f"{self.observe} {needs_grid}")
            for key in ("every", "dt", "i3"):
                if getattr(self, key) is not None:
                    raise KeyProblem(key, f"this key {needs_grid}")
        elif self.steps is not None:
            raise KeyProblem("steps", "is for gridfree; a grid takes dt")
        elif self.discrete and self.every is None:
            raise KeyProblem("every", "missing; give the time between observations, such as 1/252")
        elif not self.discrete and self.every is not None:
            raise KeyProblem("every", "is only for `observe: data` and `observe: price_only`")
        elif self.discrete and self.i3 is not None:
            raise KeyProblem("i3", f"has no effect with `observe: {self.observe}`; remove it")
        elif self.dt is None:
            raise KeyProblem("dt", "missing; a grid needs a step, such as dt: 0.01")
        return self

    @property
    def on_grid(self) -> bool:
        return self.scheme != "gridfree"

    @property
    def discrete(self) -> bool:
        """Whether it uses the estimators for real data, and not the MLE (3.11)."""
        return self.observe in ("data", "price_only")

    @property
    def parameters(self) -> tuple[str, ...]:
        return PARAMETERS if self.discrete else DRIFT


class Setting(Block):
    """A config without its sweep."""

    other_keys = ("sweep",)

    model: Model
    jumps: Jumps | None = None
    horizons: Annotated[tuple[Scale, ...], Field(min_length=1, max_length=MAX_HORIZONS)]
    paths: Annotated[Whole, Field(ge=1, le=MAX_PATHS)]
    seed: Annotated[Whole, Field(ge=0, lt=2**128)] | None = None
    methods: Annotated[dict[str, Method], Field(min_length=1, max_length=MAX_METHODS)]

    @field_validator("horizons", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        if isinstance(value, str) and "," in value:
            raise ValueError("write several in brackets, as [10, 100], and decimals with a point")
        return value if isinstance(value, list | tuple) else [value]

    @field_validator("horizons")
    @classmethod
    def _ascending(cls, horizons: tuple[float, ...]) -> tuple[float, ...]:
        for before, T in pairwise(sorted(horizons)):
            if T - before <= 1e-9 * T:
                raise ValueError(f"{T:g} is there twice; keep one")
        return tuple(sorted(horizons))

    @field_validator("methods")
    @classmethod
    def _named(cls, methods: dict[str, Method]) -> dict[str, Method]:
        for name in methods:
            if not (0 < len(name) <= MAX_NAME and name.isprintable()):
                raise ValueError(f"a name has 1 to {MAX_NAME} printable characters: {name[:70]!r}")
        return methods
