"""What one cell of a study may say: the keys of a config, their defaults and their limits."""

from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field, ValidationInfo, field_validator

from jhmc.config.method import GRIDFREE, Method
from jhmc.model.fields import Block, Whole
from jhmc.model.jumps import Jumps
from jhmc.model.parameters import Model, Scale

MAX_PATHS = 10**9
MAX_HORIZONS = 200
MAX_METHODS = 50
MAX_NAME = 60  # characters in a method's name

DEFAULT_METHODS = {GRIDFREE: {"scheme": GRIDFREE}}


class Setting(Block):
    """A config without its sweep."""

    other_keys = ("sweep",)

    model: Model
    jumps: Jumps | None = None
    horizons: Annotated[tuple[Scale, ...], Field(min_length=1, max_length=MAX_HORIZONS)]
    paths: Annotated[Whole, Field(ge=1, le=MAX_PATHS)]
    seed: Annotated[Whole, Field(ge=0, lt=2**128)] | None = None
    methods: Annotated[dict[str, Method], Field(min_length=1, max_length=MAX_METHODS)]
    measures: Annotated[tuple[str, ...], Field(min_length=1)] | None = None  # that simulate prints

    def plain(self) -> dict[str, Any]:
        """As `run.json` holds it."""
        return self.model_dump(mode="json", exclude_none=True)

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
        if "model" not in info.data:  # it has a fault of its own, which is reported first
            return methods
        return {name: method.with_step(info.data["model"]) for name, method in methods.items()}
