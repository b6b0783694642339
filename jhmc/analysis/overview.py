"""What a run is of, as a notebook shows it. It reads no path, and names keys as `where` does."""

from typing import TYPE_CHECKING, Any

from jhmc.config.study import show
from jhmc.typeset.markup import as_html
from jhmc.typeset.tabular import Tabular
from jhmc.typeset.words import visible

if TYPE_CHECKING:
    from jhmc.analysis.run import Run

_MOST_VALUES = 12  # of a key


def run_html(run: "Run") -> str:
    found: dict[tuple[str, str], dict[str, None]] = {}
    for cell in run.cells:
        config = cell.setting.plain()
        methods = config.pop("methods")
        model = config.pop("model") | {"feller_ratio": cell.setting.model.feller_ratio}
        blocks = {"model": model, "jumps": config.pop("jumps", {}), "study": config}
        blocks |= {f"method {visible(name)}": keys for name, keys in methods.items()}
        for block, keys in blocks.items():
            for key, value in keys.items():
                found.setdefault((block, key), {})[_shown(value)] = None
    cells = [[_some(list(values))] for values in found.values()]
    swept = f", over {' × '.join(run.swept)}" * bool(run.swept)
    caption = f"{run.folder}: {len(run.cells):,} cell{'s' * (len(run.cells) > 1)}{swept}."
    notes = ["jhmc.table and jhmc.figures give its results."]
    return as_html(Tabular(caption, ("", "Key"), [("Values",)], list(found), cells, notes))


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} = {_shown(inner)}" for key, inner in value.items())
    return _some([*map(_shown, value)]) if isinstance(value, list) else show(value)


def _some(values: list[str]) -> str:
    return ", ".join(values[:_MOST_VALUES] + ["..."] * (len(values) > _MOST_VALUES))
