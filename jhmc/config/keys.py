"""Dotted keys, such as `model.kappa`, as overrides and sweeps set them in a raw config."""

import math
import re
from typing import Any

from jhmc.config.study import as_value
from jhmc.config.yaml_file import MAX_DEPTH, Key
from jhmc.model.fields import KeyProblem

MAX_CELLS = 10_000

Raw = dict[str, Any]  # a config as it was read, before any validation

# Two ways to say one thing, so that setting either removes the other.
_INSTEAD: dict[Key, str] = {("model", "sigma"): "feller_ratio", ("model", "feller_ratio"): "sigma"}
_IN_METHOD = re.compile(r"(.+?)\.(options|observer_options|assume)\.(.+)")


def split(key: str) -> Key:
    """A dotted key's parts. A method's name and a swept key may have dots of their own."""
    first, _, rest = key.partition(".")
    if first == "methods" and (inner := _IN_METHOD.fullmatch(rest)):
        method, block, option = inner.groups()
        return (first, method, block, *option.split(".", MAX_DEPTH))
    if first == "methods" and "." in rest:
        return (first, *rest.rsplit(".", 1))
    return (first, rest) if first == "sweep" and rest else tuple(key.split(".", MAX_DEPTH))


def with_value(raw: Raw, path: Key, value: Any, depth: int = 0) -> Raw:
    """A copy of `raw` that has `value` at `path`."""
    key = path[depth]
    if depth + 1 == len(path):
        return {k: v for k, v in raw.items() if k != _INSTEAD.get(path)} | {key: value}
    if not isinstance(inner := raw.get(key) or {}, dict):
        raise KeyProblem(path, f"{key} has no keys of its own")
    return raw | {key: with_value(inner, path, value, depth + 1)}


def overridden(raw: Raw, key: str, value: Any) -> Raw:
    """Setting a key that is swept pins it, or else the sweep would silently win."""
    path = split(key)
    if isinstance(sweep := raw.get("sweep"), dict) and path[0] != "sweep":
        pinned = (key, ".".join((*path[:-1], _INSTEAD.get(path, ""))))
        raw = raw | {"sweep": {k: v for k, v in sweep.items() if k not in pinned}}
    return with_value(raw, path, value)


def read_sweep(raw: Raw) -> dict[str, list[Any]]:
    """Each swept key's values."""
    if not isinstance(written := raw.get("sweep") or {}, dict):
        raise KeyProblem("sweep", "expected dotted keys with lists, as {model.sigma: [0.2, 1]}")
    sweep = {key: v if isinstance(v, list) else [v] for key, v in written.items()}
    for key, values in sweep.items():
        if not values or any(isinstance(v, dict | list | None) for v in values):
            raise KeyProblem(("sweep", key), "expected a dotted key with a list of single values")
        if len(set(map(as_value, values))) < len(values):
            raise KeyProblem(("sweep", key), "a value is there twice; keep one")
        first, *rest = split(key)
        if first in ("sweep", "measures") or (
            first == "methods" and (rest or [""])[0] not in raw["methods"]
        ):
            raise KeyProblem(("sweep", key), "names no method or key of this config")
    if {"model.sigma", "model.feller_ratio"} <= set(sweep):
        raise KeyProblem("sweep", "sweep model.sigma or model.feller_ratio, not both")
    if (cells := math.prod(map(len, sweep.values()))) > MAX_CELLS:
        raise KeyProblem("sweep", f"gives {cells:,} cells; the limit is {MAX_CELLS:,}. Split it")
    return sweep
