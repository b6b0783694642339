"""What a dry run returns, and how it reads in a terminal and in a notebook."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from jhmc.config.study import Cell, describe, show
from jhmc.text import printable, wrap
from jhmc.typeset.markup import as_html
from jhmc.typeset.tabular import Tabular
from jhmc.typeset.words import visible

_MOST_ROWS = 60  # in a notebook


class Size(NamedTuple):
    """The paths that a method should have in the end."""

    paths: int
    known: bool  # False where `paths` is only a bound on what a target needs


@dataclass(frozen=True, repr=False)
class Preview:
    """What `jhmc.dry_run` found. It prints as text, and a notebook shows it as a table.

    Attributes:
        cells: Each cell's swept `values`, and its `setting` with every default filled in.
        jobs: How many distinct pairs of a method and a cell there are. Equal ones run once.
        paths: How many paths those still lack. Under a target `precision`, this is a forecast.
        workers: The number of cores that `seconds` is for.
        seconds: About how long it would take.
        bytes: About how much disk it would take.
        sizes: For each cell and method, the `paths` that it should have in the end, and whether
            that is `known`. If not, it is an upper bound.
    """

    cells: tuple[Cell, ...]
    jobs: int
    paths: int
    workers: int
    seconds: float
    bytes: int
    sizes: list[dict[str, Size]]

    def __repr__(self) -> str:
        lines = []
        for number, (cell, sizes) in enumerate(zip(self.cells, self.sizes, strict=True), 1):
            heading = f"cell {number}: {describe(cell.values)}" if cell.values else f"cell {number}"
            lines.append(printable(heading))
            lines += [wrap(printable(text), "  ") for text in _details(cell, sizes)]
        return "\n".join([*lines, "", self._counts(), self._cost(), *map(wrap, self._notes())])

    def _repr_html_(self) -> str:
        swept = tuple(self.cells[0].values)
        names, rows = [], []
        for cell, sizes in zip(self.cells, self.sizes, strict=True):
            for name, method in cell.setting.methods.items():
                names.append((*(visible(show(cell.values[key])) for key in swept), visible(name)))
                steps = [show(step) if step else "" for step in (method.dt, method.every)]
                parts = [visible(method.observe), visible(method.estimator)]
                rows.append([method.scheme, *steps, *parts, _paths(cell, name, sizes[name])])
        headings = [(key,) for key in ("scheme", "dt", "every", "observe", "estimator", "paths")]
        notes = [_design(self.cells[0])] if not swept else []
        if len(rows) > _MOST_ROWS:
            notes.append(
                f"These are the first {_MOST_ROWS} of {len(rows):,} rows; print shows all."
            )
        return as_html(
            Tabular(
                f"{self._counts()} {self._cost()}",
                (*map(visible, swept), "method"),
                headings,
                names[:_MOST_ROWS],
                rows[:_MOST_ROWS],
                [*notes, *self._notes()],
            )
        )

    def _counts(self) -> str:
        return (
            f"Cells: {len(self.cells):,}. Distinct jobs: {self.jobs:,}. "
            f"Paths to draw: {self.paths:,}."
        )

    def _cost(self) -> str:
        return (
            f"Estimated time with {self.workers} worker{'' if self.workers == 1 else 's'}: "
            f"{duration(self.seconds)}. Disk: {self.bytes / 1e6:,.1f} MB."
        )

    def _notes(self) -> Iterator[str]:
        if any(cell.setting.precision for cell in self.cells) and self.paths:
            yield (
                "The paths that the target needs are forecast from the first few, and may be off "
                "by half, or by more where errors have heavy tails."
            )
        if not all(size.known for sizes in self.sizes for size in sizes.values()):
            yield 'Where too few paths could be tried, it says "at most", and that is counted.'


def _details(cell: Cell, sizes: dict[str, Size]) -> Iterator[str]:
    config: dict[str, Any] = cell.setting.plain()
    yield _design(cell)
    for key in ("model", "jumps", "precision"):
        if key in config:
            yield f"{key}: {describe(_flat(config[key]))}"
    for name, method in config["methods"].items():
        yield f"method {name}: {describe(_flat(method))}"
        if cell.setting.precision:
            yield f"method {name} takes {_paths(cell, name, sizes[name])}"


def _flat(block: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """With dotted keys, as `--set` takes them."""
    flat: dict[str, Any] = {}
    for key, value in block.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def _design(cell: Cell) -> str:
    setting = cell.setting
    parts = [
        f"T = {', '.join(f'{T:g}' for T in setting.horizons)}",
        f"{'at most ' if setting.precision else ''}{setting.paths:,} paths",
        f"seed {'to be drawn' if setting.seed is None else setting.seed}",
        f"Feller ratio {setting.model.feller_ratio:.6g}",
    ]
    return "; ".join([*parts, "with control variates"] if setting.controls else parts)


def _paths(cell: Cell, method: str, size: Size) -> str:
    if not cell.setting.precision:
        return f"{size.paths:,} paths"
    if not size.known:
        return f"at most {size.paths:,} paths"
    if size.paths == cell.setting.most_paths(method):
        return f"all its {size.paths:,} paths, and may fall short of the target"
    return f"about {size.paths:,} paths"


def duration(seconds: float) -> str:
    for unit, size in (("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{seconds:.1f} seconds"
