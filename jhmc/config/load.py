"""From a config file or mapping to a study's validated cells."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from jhmc.config.faults import ConfigSource, first_problem
from jhmc.config.functions import Functions
from jhmc.config.job import Job
from jhmc.config.keys import Raw, overridden, read_sweep, split, with_value
from jhmc.config.limits import check_job, check_law
from jhmc.config.setting import DEFAULT_METHODS, Setting
from jhmc.config.shipped import find_config
from jhmc.config.steps import STEP_KEYS
from jhmc.config.study import Cell, Study, as_value
from jhmc.config.yaml_file import read_file, read_yaml
from jhmc.errors import InputError
from jhmc.estimators import registry
from jhmc.model.fields import KeyProblem

Config = str | os.PathLike[str] | Mapping[str, Any]  # a file, a shipped name or a mapping
Overrides = Mapping[str, Any] | Iterable[str]  # {"paths": 100} or ["paths=100"]


def load_study(
    config: Config,
    overrides: Overrides = (),
    *,
    estimable: bool = True,
    check: Callable[[Setting], None] = lambda setting: None,
) -> Study:
    """Read a config, set the dotted keys of `overrides`, and validate every cell.

    With `estimable=False`, the methods need not be able to run. `check` may raise a KeyProblem
    for what only later layers know, such as the names of the measures.
    """
    functions = Functions()
    if isinstance(config, Mapping):
        name, raw, origin = "study", _plain(config, functions), ConfigSource("config", {})
    else:
        path = find_config(Path(config))
        raw, lines = read_file(path)
        name, origin = path.stem, ConfigSource(str(path), lines)
    if not isinstance(raw, dict):
        expected = "expected the keys model, horizons and paths; see `jhmc init`"
        raise InputError(f"{origin.source}: {expected}")
    raw = _with_methods(raw)
    with _located(origin, {}):
        for key, value in _pairs(overrides, functions):
            raw = _with_methods(overridden(raw, key, value))
            origin.overridden.add(split(key))
        sweep = read_sweep(raw)
    cells, laws = [], set[str]()
    for combination in product(*sweep.values()):
        swept = dict(zip(sweep, combination, strict=True))
        with _located(origin, swept):
            cell = _cell(raw, swept, functions if estimable else None)
            check(cell.setting)
            if (law := repr(cell.setting.jumps)) not in laws:
                check_law(cell.setting.jumps)
        laws.add(law)
        cells.append(cell)
    return Study(name, tuple(cells), functions)


def _with_methods(raw: Raw) -> Raw:
    return raw | {"methods": DEFAULT_METHODS} if raw.get("methods") is None else raw


def _cell(raw: Raw, swept: dict[str, Any], functions: Functions | None) -> Cell:
    for key, value in swept.items():
        raw = with_value(raw, split(key), value)
    if isinstance(jumps := raw.get("jumps"), dict) and isinstance(jumps.get("law"), str):
        registry.find_law(jumps["law"])
    if functions is not None:
        _find_observers(raw["methods"], functions)
    setting = Setting.model_validate(raw)
    if functions is not None:
        methods = {}
        for name, method in setting.methods.items():
            with _in_method(name):
                methods[name] = functions.with_options_read(method)
            check_job(Job.of(setting, methods[name], functions), setting.jumps, name)
        setting = setting.model_copy(update={"methods": methods})
    values = {key: as_value(value) for key, value in swept.items()}
    defaults = {
        name: [key for key in STEP_KEYS if keys.get(key) is None]
        for name, keys in raw["methods"].items()
    }
    return Cell(values, setting, defaults=defaults)


def _find_observers(methods: Any, functions: Functions) -> None:
    """Before the methods are validated, since a misspelt observer would make other keys wrong."""
    for name, keys in methods.items() if isinstance(methods, dict) else ():
        if isinstance(keys, dict) and isinstance(keys.get("observe"), str):
            with _in_method(name):
                functions.observer(keys["observe"])


@contextmanager
def _in_method(name: str) -> Iterator[None]:
    try:
        yield
    except KeyProblem as problem:
        raise KeyProblem(("methods", name, *problem.key), str(problem)) from None


@contextmanager
def _located(origin: ConfigSource, swept: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except (KeyProblem, ValidationError) as error:
        problem = first_problem(error) if isinstance(error, ValidationError) else error
        raise origin.error(problem, {k: as_value(value) for k, value in swept.items()}) from None


def _pairs(overrides: Overrides, functions: Functions) -> Iterator[tuple[str, Any]]:
    if isinstance(overrides, Mapping):
        yield from _plain(overrides, functions).items()
        return
    for text in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"--set {text}: expected KEY=VALUE, such as model.kappa=0.5")
        yield key.strip(), read_yaml(value, f"--set {key}")[0]


def _plain(value: Any, functions: Functions, key: str = "") -> Any:
    """A notebook's config as a file would give it. A function joins `functions`, by name."""
    if isinstance(value, Mapping):
        return {str(k): _plain(inner, functions, str(k)) for k, inner in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray):
        return [_plain(inner, functions, key) for inner in value]
    if callable(value) and (role := key.rpartition(".")[2]) in ("estimator", "observe"):
        return functions.add(role, value)
    if isinstance(value, np.generic):
        return value.item()
    return value.model_dump(exclude_none=True) if hasattr(value, "model_dump") else value
