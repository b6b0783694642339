"""What a table asks beyond its measures: `--no-controls`, `--alpha`, `--null` and `--given`."""

from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real

from jhmc.analysis.errors import ALPHA
from jhmc.analysis.given import Condition, Given, parse_given
from jhmc.analysis.run import Run
from jhmc.analysis.sample import Sample
from jhmc.analysis.selection import Where, conditions, same
from jhmc.config.study import Value, show
from jhmc.errors import InputError, unknown


@dataclass(frozen=True)
class Null:
    """The cells in which a test's hypothesis holds: those with these values of swept keys."""

    run: Run
    values: dict[str, Value]

    @classmethod
    def of(cls, run: Run, null: Where) -> "Null":
        values = {}
        for name, wanted in conditions(null, "--null").items():
            if (key := run.key(name)) not in run.swept:
                fault = unknown("swept key", name, run.swept) if run.swept else "it has no sweep"
                raise InputError(f"--null names a cell of a sweep, and in {run.name}: {fault}")
            if len(wanted) != 1:
                raise InputError(f"--null: give {key} one value, and not {len(wanted)}")
            swept = list(dict.fromkeys(cell.values[key] for cell in run.cells))
            matches = [value for value in swept if same(value, wanted[0])]
            if not matches:
                raise InputError(
                    f"--null {name}={wanted[0]} names no cell. {run.name} has {key} = "
                    f"{', '.join(map(show, swept[:12]))}"
                )
            values[key] = matches[0]
        return cls(run, values)

    def sample_for(self, sample: Sample) -> Sample:
        """The null's sample of the same method and horizon, with the other swept keys the same."""
        cell = self._cell_numbers[tuple((sample.cell.values | self.values).values())]
        for null in self.run.samples_of(cell, sample.name):
            if null.T == sample.T:
                return null
        raise InputError(f"--null: the null's cell has no horizon T = {sample.T:g}")

    @cached_property
    def _cell_numbers(self) -> dict[tuple[Value, ...], int]:
        return {tuple(cell.values.values()): i for i, cell in enumerate(self.run.cells)}


@dataclass(frozen=True)
class Question:
    controls: bool = True
    alpha: float = ALPHA
    null: Null | None = None
    given: list[Condition] = field(default_factory=list)

    @classmethod
    def of(
        cls, run: Run, controls: bool, alpha: float, null: Where | None, given: Given
    ) -> "Question":
        """From what a user typed."""
        if not (isinstance(alpha, Real) and 0 < alpha < 1):
            raise InputError(f"--alpha is a level between 0 and 1, such as 0.05, not {alpha!r}")
        return cls(controls, float(alpha), Null.of(run, null) if null else None, parse_given(given))
