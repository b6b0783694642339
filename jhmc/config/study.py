"""A study: its cells, and the functions that their methods name."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from jhmc.config.functions import Functions
from jhmc.config.job import Job
from jhmc.config.setting import Setting
from jhmc.model.fields import number

Value = float | str  # of a swept key


@dataclass(frozen=True)
class Cell:
    """One combination of a sweep's values."""

    values: dict[str, Value]  # of the swept keys
    setting: Setting
    # By method, under a target `precision`: the size that met it, or the one that is being drawn.
    sizes: dict[str, int] = field(default_factory=dict)
    # By method, which of `dt` and `noise_every` the config leaves to jhmc. It is not stored.
    defaults: Mapping[str, list[str]] = field(default_factory=dict, compare=False)

    def paths(self, method: str) -> int:
        """How many paths that method has in this cell, once the run is finished."""
        return self.sizes.get(method) or self.setting.most_paths(method)


@dataclass(frozen=True)
class Study:
    name: str
    cells: tuple[Cell, ...]
    functions: Functions

    def seeded(self, seed: int) -> "Study":
        """With this seed, where the config gives none."""
        if self.cells[0].setting.seed is not None:
            return self
        cells = (
            replace(c, setting=c.setting.model_copy(update={"seed": seed})) for c in self.cells
        )
        return replace(self, cells=tuple(cells))

    def jobs(self, cell: Cell) -> dict[str, Job]:
        """By the name of the method."""
        methods = cell.setting.methods.items()
        return {name: Job.of(cell.setting, method, self.functions) for name, method in methods}


def describe(values: Mapping[str, Value]) -> str:
    return ", ".join(f"{key} = {show(value)}" for key, value in values.items())


def show(value: Value) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def as_value(value: Any) -> Value:
    """A number where it spells one, so that 1e-2 and 0.01 are the same swept value."""
    try:
        result = number(value)
    except ValueError:
        return str(value)
    return int(result) if result == int(result) and abs(result) < 2**128 else result
