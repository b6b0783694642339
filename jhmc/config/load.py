"""From a config file or mapping to a study's validated cells."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from jhmc.config.job import Job
from jhmc.config.limits import check_job
from jhmc.config.method import Method
from jhmc.config.setting import DEFAULT_METHODS, Setting
from jhmc.config.shipped import find_config
from jhmc.config.study import Cell, Study, Value, as_value, describe
from jhmc.config.yaml_file import MAX_DEPTH, Key, read_file, read_yaml
from jhmc.errors import InputError
from jhmc.estimators import registry
from jhmc.estimators.contract import Estimator
from jhmc.estimators.options import read_options
from jhmc.model.fields import KeyProblem

MAX_CELLS = 10_000

Source = str | os.PathLike[str] | Mapping[str, Any]
Overrides = Mapping[str, Any] | Iterable[str]  # {"paths": 100} or ["paths=100"]

_INSTEAD: dict[Key, str] = {("model", "sigma"): "feller_ratio", ("model", "feller_ratio"): "sigma"}
_IN_METHOD = re.compile(r"(.+?)\.(options|observer_options|assume)\.(.+)")


def load_study(config: Source, overrides: Overrides = (), *, estimable: bool = True) -> Study:
    """Read a config (a path, a shipped name or a mapping), and validate every cell.

    `overrides` sets dotted keys. With `estimable=False`, the methods need not be able to run.
    """
    lines: dict[Key, int] = {}
    estimators: dict[str, Estimator] = {}
    if isinstance(config, Mapping):
        name, source, raw = "study", "config", _plain(config, estimators)
    else:
        path = find_config(Path(config))
        name, source = path.stem, str(path)
        raw, lines = read_file(path)
    if not isinstance(raw, dict):
        raise InputError(f"{source}: expected the keys model, horizons and paths; see `jhmc init`")
    raw = _with_methods(raw)
    origin = _Origin(source, lines, set())
    try:
        for key, value in _pairs(overrides, estimators):
            raw = _with_methods(_overridden(raw, key, value))
            origin.overridden.add(_split(key))
        sweep = _sweep(raw)
    except KeyProblem as problem:
        raise origin.error(problem.key, str(problem), {}) from None
    swept = (dict(zip(sweep, values, strict=True)) for values in product(*sweep.values()))
    cells = tuple(_cell(raw, values, origin, estimators if estimable else None) for values in swept)
    return Study(name, cells, estimators)


def _with_methods(raw: dict[str, Any]) -> dict[str, Any]:
    return raw | {"methods": DEFAULT_METHODS} if raw.get("methods") is None else raw


def _cell(
    raw: dict[str, Any],
    values: dict[str, Any],
    origin: "_Origin",
    estimators: dict[str, Estimator] | None,
) -> Cell:
    shown = {key: as_value(value) for key, value in values.items()}
    try:
        for key, value in values.items():
            raw = _with(raw, _split(key), value)
        if isinstance(jumps := raw.get("jumps"), dict) and isinstance(jumps.get("law"), str):
            registry.find_law(jumps["law"])
        setting = Setting.model_validate(raw)
        if estimators is not None:
            methods = {name: _runnable(setting, name, estimators) for name in setting.methods}
            setting = setting.model_copy(update={"methods": methods})
    except KeyProblem as problem:
        raise origin.error(problem.key, str(problem), shown) from None
    except ValidationError as error:
        raise origin.error(*_explain(error), shown) from None
    return Cell(shown, setting)


def _runnable(setting: Setting, name: str, estimators: dict[str, Estimator]) -> Method:
    """The method with its options read, once it is known to run. Its estimator joins the rest."""
    method, here = setting.methods[name], ("methods", name)
    try:
        if method.estimator not in estimators:
            estimators[method.estimator] = registry.find(method.estimator)
        options = read_options(estimators[method.estimator], method.options or {})
    except KeyProblem as problem:
        raise KeyProblem((*here, *problem.key), str(problem)) from None
    except LookupError as error:
        raise KeyProblem((*here, "estimator"), str(error)) from None
    method = method.model_copy(update={"options": options or None})
    check_job(Job.of(setting, method, estimators[method.estimator]), name)
    return method


def _sweep(raw: dict[str, Any]) -> dict[str, list[Any]]:
    if not isinstance(given := raw.get("sweep") or {}, dict):
        raise KeyProblem("sweep", "expected dotted keys with lists, as {model.sigma: [0.2, 1]}")
    sweep = {key: v if isinstance(v, list) else [v] for key, v in given.items()}
    for key, values in sweep.items():
        if not values or any(isinstance(v, dict | list | None) for v in values):
            raise KeyProblem(("sweep", key), "expected a dotted key with a list of single values")
        if len(set(map(as_value, values))) < len(values):
            raise KeyProblem(("sweep", key), "a value is there twice; keep one")
        first, *rest = _split(key)
        if first in ("sweep", "measures") or (
            first == "methods" and (rest or [""])[0] not in raw["methods"]
        ):
            raise KeyProblem(("sweep", key), "names no method or key of this config")
    if {"model.sigma", "model.feller_ratio"} <= set(sweep):
        raise KeyProblem("sweep", "sweep model.sigma or model.feller_ratio, not both")
    if (cells := math.prod(map(len, sweep.values()))) > MAX_CELLS:
        raise KeyProblem("sweep", f"gives {cells:,} cells; the limit is {MAX_CELLS:,}. Split it")
    return sweep


def _pairs(overrides: Overrides, estimators: dict[str, Estimator]) -> Iterable[tuple[str, Any]]:
    if isinstance(overrides, Mapping):
        yield from _plain(overrides, estimators).items()
        return
    for text in overrides:
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"--set {text}: expected KEY=VALUE, such as model.kappa=0.5")
        yield key.strip(), read_yaml(value, f"--set {key}")[0]


def _overridden(raw: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    """Setting a key that is swept pins it, or else the sweep would silently win."""
    path = _split(key)
    if isinstance(sweep := raw.get("sweep"), dict) and path[0] != "sweep":
        pinned = (key, ".".join((*path[:-1], _INSTEAD.get(path, ""))))
        raw = raw | {"sweep": {k: v for k, v in sweep.items() if k not in pinned}}
    return _with(raw, path, value)


def _split(key: str) -> Key:
    """A dotted key's parts. A method's name and a swept key may have dots of their own."""
    first, _, rest = key.partition(".")
    if first == "methods" and (inner := _IN_METHOD.fullmatch(rest)):
        return (first, *inner.groups())
    if first == "methods" and "." in rest:
        return (first, *rest.rsplit(".", 1))
    return (first, rest) if first == "sweep" and rest else tuple(key.split(".", MAX_DEPTH))


def _with(raw: dict[str, Any], path: Key, value: Any, depth: int = 0) -> dict[str, Any]:
    key = path[depth]
    if depth + 1 == len(path):
        return {k: v for k, v in raw.items() if k != _INSTEAD.get(path)} | {key: value}
    if not isinstance(inner := raw.get(key) or {}, dict):
        raise KeyProblem(path, f"{key} has no keys of its own")
    return raw | {key: _with(inner, path, value, depth + 1)}


def _plain(value: Any, estimators: dict[str, Estimator], key: str = "") -> Any:
    """A notebook's config as a file would give it. A function joins `estimators`, by name."""
    if isinstance(value, Mapping):
        return {str(k): _plain(inner, estimators, str(k)) for k, inner in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray):
        return [_plain(inner, estimators, key) for inner in value]
    if key.rpartition(".")[2] == "estimator" and callable(value):
        return _enlisted(registry.as_estimator(value), estimators)
    if isinstance(value, np.generic):
        return value.item()
    return value.model_dump(exclude_none=True) if hasattr(value, "model_dump") else value


def _enlisted(estimator: Estimator, estimators: dict[str, Estimator]) -> str:
    """Two lambdas have the same name, and must not be taken for one estimator."""
    name, copies = estimator.name, 1
    while name in estimators and estimators[name].function is not estimator.function:
        copies += 1
        name = f"{estimator.name}_{copies}"
    estimators[name] = replace(estimator, name=name)
    return name


def _explain(error: ValidationError) -> tuple[Key, str]:
    first = error.errors()[0]
    key, cause = tuple(map(str, first["loc"])), first.get("ctx", {}).get("error")
    if isinstance(cause, KeyProblem):
        return (*key, *cause.key), str(cause)
    if first["type"] == "missing":
        return key, "missing; add it"
    if first["type"] in ("model_type", "dict_type"):
        return key, "expected keys with values, indented below it or as {key: value}"
    if first["type"] == "invalid-json-value":
        return key[:4], "an option is a number, text, true or false, or a list or mapping of those"
    if cause:
        return key, str(cause)
    given = f", not {first['input']!r:.60}" if isinstance(first["input"], str | float | int) else ""
    return key, first["msg"].replace("Input should", "must").replace("Tuple", "the list") + given


@dataclass(frozen=True)
class _Origin:
    """Where each key came from, for messages."""

    source: str
    lines: dict[Key, int]
    overridden: set[Key]

    def error(self, key: Key, message: str, values: Mapping[str, Value]) -> InputError:
        dotted = ".".join(key)
        parents = [key[:n] for n in range(len(key), 0, -1)]
        swept = [("sweep", name) for name in values if _split(name)[: len(key)] == key]
        lines = [self.lines[k] for k in (*swept, *parents) if k in self.lines]
        place = f":{lines[0]}" if lines else ""
        if self.overridden.intersection(parents):
            place = " with --set"
        cell = f" (where {describe(values)})" if values else ""
        label = dotted if dotted.isprintable() and len(dotted) < 200 else repr(dotted[:200])
        return InputError(f"{self.source}{place}: {label}: {message}{cell}")
