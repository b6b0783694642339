"""What one cell of a study may say: the keys of a config, their defaults and their limits."""

from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field, ValidationInfo, field_validator

from jhmc.config.method import GRIDFREE, Method, Paths
from jhmc.config.steps import with_steps
from jhmc.model.fields import Block, KeyProblem, Whole, number
from jhmc.model.jumps import Jumps
from jhmc.model.parameters import Model, Scale

MAX_HORIZONS = 200
MAX_METHODS = 50
MAX_NAME = 60  # characters in a method's name

DEFAULT_METHODS = {GRIDFREE: {"scheme": GRIDFREE}}

# By measure, the Monte Carlo standard error to reach: one for every output, or one for each.
Targets = dict[str, float | dict[str, float]]


class Setting(Block):
    """A config without its sweep."""

    other_keys = ("sweep",)

    model: Model
    jumps: Jumps | None = None
    horizons: Annotated[tuple[Scale, ...], Field(min_length=1, max_length=MAX_HORIZONS)]
    paths: Paths
    seed: Annotated[Whole, Field(ge=0, lt=2**128)] | None = None
    methods: Annotated[dict[str, Method], Field(min_length=1, max_length=MAX_METHODS)]
    measures: Annotated[tuple[str, ...], Field(min_length=1)] | None = None  # that simulate prints
    controls: bool | None = None  # never False, so that a run without them has one spelling
    precision: Targets | None = None

    def plain(self) -> dict[str, Any]:
        """As `run.json` holds it."""
        return self.model_dump(mode="json", exclude_none=True)

    def most_paths(self, method: str) -> int:
        """What that method takes, unless it meets a target `precision` with fewer."""
        return self.methods[method].paths or self.paths

    @field_validator("controls")
    @classmethod
    def _true_or_absent(cls, controls: bool | None) -> bool | None:
        return controls or None

    @field_validator("precision", mode="before")
    @classmethod
    def _targets(cls, targets: Any) -> Any:
        if targets is None:
            return None
        if not isinstance(targets, dict):
            raise ValueError("give each measure its MCSE, as {bias: 0.01} or {bias: {kappa: 0.01}}")
        return {
            name: _target(mcse, (name,)) for name, mcse in targets.items() if mcse is not None
        } or None

    @field_validator("measures", mode="before")
    @classmethod
    def _separated(cls, value: Any) -> Any:
        return [name.strip() for name in value.split(",")] if isinstance(value, str) else value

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
    def _named_and_stepped(
        cls, methods: dict[str, Method], info: ValidationInfo
    ) -> dict[str, Method]:
        for name in methods:
            if not (0 < len(name) <= MAX_NAME and name.isprintable()):
                raise ValueError(f"a name has 1 to {MAX_NAME} printable characters: {name[:70]!r}")
        if not {"model", "horizons"} <= info.data.keys():  # their own fault is reported first
            return methods
        return with_steps(methods, info.data["model"], info.data["horizons"][-1])


def _target(mcse: Any, key: tuple[str, ...]) -> Any:
    """`key` is a measure, or a measure and an output."""
    if isinstance(mcse, dict) and mcse and len(key) == 1:
        return {output: _target(own, (*key, output)) for output, own in mcse.items()}
    try:
        target = float(number(mcse))
    except ValueError as error:
        raise KeyProblem(key, str(error)) from None
    if target <= 0:
        raise KeyProblem(key, f"a target MCSE is a positive number, not {target:g}")
    return target
