"""What a run is of, as a notebook shows it. It reads no path, and names keys as `where` does."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jhmc.config.study import Cell, show
from jhmc.typeset.markup import as_html
from jhmc.typeset.tabular import Tabular
from jhmc.typeset.words import visible

_MOST_VALUES = 12  # of a key


def run_html(folder: Path, cells: Sequence[Cell]) -> str:
    values_of: dict[tuple[str, str], dict[str, None]] = {}
    for cell in cells:
        config = cell.setting.plain()
        methods = config.pop("methods")
        model = config.pop("model") | {"feller_ratio": cell.setting.model.feller_ratio}
        blocks = {"model": model, "jumps": config.pop("jumps", {}), "study": config}
        blocks |= {f"method {visible(name)}": keys for name, keys in methods.items()}
        for block, keys in blocks.items():
            for key, value in keys.items():
                values_of.setdefault((block, key), {})[_shown(value)] = None
    entries = [[_some(list(values))] for values in values_of.values()]
    size = "1 cell" if len(cells) == 1 else f"{len(cells):,} cells"
    swept = f", over {' × '.join(cells[0].values)}" if cells[0].values else ""
    caption = f"{folder}: {size}{swept}."
    notes = ["jhmc.table and jhmc.figures give its results."]
    return as_html(Tabular(caption, ("", "Key"), [("Values",)], list(values_of), entries, notes))


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} = {_shown(inner)}" for key, inner in value.items())
    return _some([*map(_shown, value)]) if isinstance(value, list) else show(value)


def _some(values: list[str]) -> str:
    return ", ".join([*values[:_MOST_VALUES], "..."] if len(values) > _MOST_VALUES else values)
