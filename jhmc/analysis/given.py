"""`--given`: conditions that choose paths, such as "jump_count>0". They are parsed, never run."""

import math
import operator
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jhmc.analysis.sample import Mask, Sample
from jhmc.errors import InputError, unknown
from jhmc.estimators.outputs import INTEGRATED_VARIANCE, JUMP_COUNT
from jhmc.model.statistics import Array

_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_CONDITION = re.compile(r"([^<>=]*[^<>=!])(<=|>=|==|<|>)([^<>=]+)")
# The columns that may hold each fact about a path.
_OF_THE_PATH = {"jump_count": [JUMP_COUNT], "integrated_variance": [INTEGRATED_VARIANCE, "I1"]}

Given = str | Iterable[str] | None  # a path must meet them all


class Condition(NamedTuple):
    name: str
    comparison: str
    threshold: float


def parse_given(given: Given) -> list[Condition]:
    several = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [] if given is None else [_parse(text) for text in several]


def _parse(text: object) -> Condition:
    if isinstance(text, str) and (match := _CONDITION.fullmatch(text)):
        try:
            if math.isfinite(threshold := float(match[3])):
                return Condition(match[1].strip(), match[2], threshold)
        except ValueError:
            pass
    raise InputError(
        f"--given {text!r:.100}: expected a name, one of < <= == >= >, and a number, such as "
        '"jump_count>0". A shell needs the quotes'
    )


def judge(sample: Sample, conditions: Iterable[Condition]) -> tuple[Mask, Mask]:
    """Whether each path meets the conditions, and whether it may: a failed one may not show it."""
    meets, may_meet = np.ones((2, sample.done), bool)
    for name, comparison, threshold in conditions:
        values = _values(sample, name)
        holds = _COMPARISONS[comparison](values, threshold)
        meets &= holds
        may_meet &= holds | np.isnan(values)
    return meets, may_meet


def _values(sample: Sample, name: str) -> Array:
    """An estimator may have an output called `jump_count` too. A prefix then says which."""
    output, fact = name.removeprefix("output."), name.removeprefix("path.")
    stored = [column for column in _OF_THE_PATH.get(fact, ()) if column in sample.stored_columns]
    if stored and output in sample.outputs:
        raise InputError(
            f"--given {name}: method {sample.name} has an output of that name too. Write "
            f"path.{name} for the path's true value, or output.{name} for the estimate"
        )
    if stored:
        return sample.column(stored[0])
    if output in sample.outputs:
        return sample.estimate(output)
    if sample.failed == sample.done:  # then nothing is known of its outputs
        return np.full(sample.done, np.nan)
    if fact in _OF_THE_PATH:
        raise InputError(
            f"--given {name}: method {sample.name} has not stored it. That takes an observer of "
            "series, such as `observe: data`, and jhmc 0.3 or later. Choose methods with --where"
        )
    fault = unknown("name", name, [*sample.outputs, *_OF_THE_PATH])
    raise InputError(f"--given, for method {sample.name}: {fault} (--where chooses methods)")
