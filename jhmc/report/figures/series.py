"""Methods that differ only in one key, such as `every`, as one line along that key."""

from dataclasses import replace
from typing import NamedTuple

from jhmc.analysis.run import Run
from jhmc.analysis.summary import Row
from jhmc.config.study import Value
from jhmc.errors import InputError
from jhmc.typeset.words import visible

METHOD_KEYS = ("every", "noise", "dt")


class Series(NamedTuple):
    label: str  # empty for a method that stands for itself
    methods: list[Value]


def swept_like(run: Run, key: str, but_for: str | None = None) -> list[str]:
    """The swept keys that set that key of some method."""
    own = {f"methods.{name}.{key}" for name in run.manifest.jobs[0] if name != but_for}
    return [swept for swept in run.swept if swept in own]


def along_method_key(run: Run, rows: list[Row], key: str) -> tuple[list[Row], list[Series]]:
    """The rows with that key of their method among their own keys, and the lines that they make."""
    cells = {tuple(cell.values.values()): cell for cell in run.cells}
    swept = swept_like(run, key, but_for=rows[0].versus)
    keyed: dict[object, Row] = {}
    for row in rows:
        cell = cells[tuple(row.keys[name] for name in run.swept)]
        value = getattr(cell.setting.methods[str(row.keys["method"])], key)
        if value is not None or key == "noise":
            keys = row.keys | {key: value or 0}
            # A sweep of another method's key repeats this row.
            place = (value for name, value in keys.items() if name not in swept)
            keyed.setdefault((row.parameter, *place), replace(row, keys=keys))
    if not keyed:
        raise InputError(f"none of these methods has the key {key}; choose another with --x")
    return list(keyed.values()), _series(run, key)


def _series(run: Run, key: str) -> list[Series]:
    ignored = {key, "paths", "noise_every"}
    if key == "every":
        ignored.add("dt")  # which follows it by default
    methods = run.cells[0].setting.methods
    groups: dict[str, list[str]] = {}
    for name, method in methods.items():
        groups.setdefault(method.model_dump_json(exclude=ignored), []).append(name)
    estimators = [methods[names[0]].estimator for names in groups.values()]

    def label(names: list[str], estimator: str) -> str:
        if len(names) == 1:
            return names[0]
        return estimator if estimators.count(estimator) == 1 else f"{names[0]} to {names[-1]}"

    pairs = zip(groups.values(), estimators, strict=True)
    return [Series(visible(label(names, estimator)), [*names]) for names, estimator in pairs]
