"""The default steps that a study takes over from the stored run that it continues.

The default `dt` and `noise_every` of a method depend on the other methods' `every`. So a method
that is added would move the stored ones to other paths, if they did not keep what they had.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from jhmc.config.method import Method
from jhmc.config.study import Cell, Study


def with_stored_steps(
    study: Study, stored: Sequence[Cell], redo: Collection[str]
) -> tuple[Study, list[str]]:
    """And the methods that inherit. Those in `redo` are drawn again, and so inherit nothing."""
    shared = [key for key in stored[0].values if key in study.cells[0].values]
    parents = {tuple(cell.values[key] for key in shared): cell for cell in stored}
    cells, kept = [], dict[str, None]()
    for cell in study.cells:
        parent = parents.get(tuple(cell.values[key] for key in shared))
        if parent and (methods := _inherited(cell, parent, redo)):
            kept |= dict.fromkeys(methods)
            setting = cell.setting.model_copy(update={"methods": cell.setting.methods | methods})
            cell = replace(cell, setting=setting)
        cells.append(cell)
    return replace(study, cells=tuple(cells)), list(kept)


def _inherited(cell: Cell, parent: Cell, redo: Collection[str]) -> dict[str, Method]:
    """Those of the cell's methods that must differ from their defaults."""
    methods, before = cell.setting.methods, parent.setting.methods
    spacings = {method.every for method in (*methods.values(), *before.values())} - {None}
    if len(spacings) < 2 or cell.setting.model != parent.setting.model:
        return {}
    inherited = {}
    for name, method in methods.items():
        old = before.get(name)
        if old and name not in redo and (old.scheme, old.every) == (method.scheme, method.every):
            steps = {key: getattr(old, key) for key in cell.defaults[name]}
            if (continued := method.model_copy(update=steps)) != method:
                inherited[name] = continued
    return inherited
