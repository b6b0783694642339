"""Choosing samples by their keys: a swept key, `method` or `T`."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jhmc.config.study import Value, as_value
from jhmc.errors import InputError

Where = Mapping[str, Any] | Iterable[str]  # {"T": 300} or ["T=300", "method=paper"]
Conditions = dict[str, list[Any]]  # a key may have any of its values; this is a `Where` too


def conditions(where: Where, option: str = "--where") -> Conditions:
    if isinstance(where, Mapping):
        several = list, tuple, range, np.ndarray
        return {k: list(v) if isinstance(v, several) else [v] for k, v in where.items()}
    wanted: Conditions = {}
    for condition in [where] if isinstance(where, str) else where:
        key, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"{option} {condition}: expected KEY=VALUE, such as T=300")
        wanted.setdefault(key.strip(), []).append(value)
    return wanted


def same(have: Value, want: Any) -> bool:
    if isinstance(have, str) or isinstance(number := as_value(want), str):
        return have in (str(want), str(want).strip())
    return have == number or (isinstance(have, float) and math.isclose(have, number, rel_tol=1e-9))
