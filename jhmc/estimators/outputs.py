"""What an estimator returns, checked and laid out as columns; and each output's true value."""

import inspect
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.contract import PATH, Estimate, Estimator, Test, has_parameter
from jhmc.estimators.registry import from_users_frame, summary
from jhmc.model.jumps import JumpLaw
from jhmc.model.parameters import PARAMETERS, Model
from jhmc.model.statistics import STATISTICS
from jhmc.text import printable
from jhmc.theory.intervals import Z95

PARTS = ("_se", "_low", "_high")  # an output's further columns, after its name
TRUTH = "_truth"  # after an output's name: the column of a truth that varies by path

# Further columns of a chunk. No output's name has a colon, so none of these can clash with one.
JUMP_COUNT = "path:jump_count"
INTEGRATED_VARIANCE = "path:integrated_variance"
SECONDS = "call:seconds"  # the estimator's CPU time
WARNING = "call:warning"  # its first warning, counted from 1 in the chunk's texts; NaN for none

MAX_OUTPUTS = 200
MAX_NAME = 60

_TAKEN = {
    "method",
    "T",
    "path",
    "status",
    "reason",
    "seed",
    "paths",
    "horizons",
    "Y_0",
    *STATISTICS,
}
_EXAMPLE = '{"kappa": 3.9, "theta": jhmc.Estimate(0.04, se=0.01)}'


def as_columns(result: Any, estimator: str, paths: int | None) -> dict[str, Any]:
    """Each value that is not withheld, and its parts: floats, or for `paths` paths arrays."""
    if not isinstance(result, (dict, Mapping)) or not 0 < len(result) <= MAX_OUTPUTS:
        raise InputError(
            f"estimator {estimator} returned {_kind(result)}; expected a dict from 1 to "
            f"{MAX_OUTPUTS} names to numbers, such as {_EXAMPLE}"
        )
    columns = {}
    for name, given in result.items():
        if paths is None and isinstance(given, float):  # the usual case, on every path
            columns[name] = given
            continue
        if isinstance(given, Test):
            given = given.p_value
        value, se, low, high = given if isinstance(given, Estimate) else (given, None, None, None)
        if value is None:
            continue
        columns[name] = value = _numbers(value, estimator, name, paths)
        if se is not None:
            se = _numbers(se, estimator, name, paths)
        if (low is None) != (high is None):
            raise InputError(
                f"estimator {estimator} gave {name!r} one end of an interval; give both `low` and "
                "`high`, with math.inf for an open end"
            )
        backwards = se is not None and np.any(se < 0)
        if low is not None:
            low, high = (_numbers(end, estimator, name, paths) for end in (low, high))
            backwards |= np.any(low > high)
        elif se is not None:
            reach = Z95 * se
            low, high = value - reach, value + reach
        if backwards:
            raise InputError(
                f"estimator {estimator} gave {name!r} a negative se, or `low` above `high`; "
                "expected jhmc.Estimate(value, se, low, high)"
            )
        for part, numbers in zip(PARTS, (se, low, high), strict=True):
            if numbers is not None:
                if name + part in result:
                    raise InputError(f"estimator {estimator} gave {name}{part} twice; rename one")
                columns[name + part] = numbers
    return columns


def check_name(name: Any, estimator: str) -> None:
    if not (isinstance(name, str) and 0 < len(name) <= MAX_NAME and name.isprintable()):
        fault = f"a name is text of 1 to {MAX_NAME} printable characters"
    elif set(name) & set(",/\\:") or name != name.strip():
        fault = "a name has no comma, slash or colon, and no space at its ends"
    elif name in _TAKEN:
        fault = "a run has a column of that name already"
    else:
        return
    raise InputError(f"estimator {estimator} returned an output named {name!r:.70}; {fault}")


def _numbers(value: Any, estimator: str, name: Any, paths: int | None) -> Any:
    if hasattr(value, "filled"):  # a masked array, whose mask np.asarray would drop
        value = value.astype(float).filled(np.nan)
    try:
        # A tuple is more likely (value, se) than one number for each of two paths.
        array = np.asarray(None if isinstance(value, tuple) else value)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind in "fiub":
        if paths is None and array.shape == ():
            return float(array)
        if paths is not None and array.shape in ((), (paths,)):
            return array.astype(float, copy=False) if array.shape else np.full(paths, array, float)
    wanted = (
        "one real number"
        if paths is None
        else f"an array with a number for each of x's paths ({paths})"
    )
    raise InputError(
        f"estimator {estimator} returned {_kind(value)} for {name!r:.70}; expected {wanted}, or a "
        "jhmc.Estimate(value, se, low, high) of such"
    )


def _kind(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with the shape {value.shape}"
    return "None" if value is None else printable(f"{type(value).__name__} {value!r:.40}")


def needs_path(estimator: Estimator) -> bool:
    """Whether it, or one of its truths, is a function of the true path."""
    return estimator.oracle or any(has_parameter(t, PATH) for t in estimator.truths.values())


def truths(estimator: Estimator, model: Model, jumps: JumpLaw | None) -> dict[str, float]:
    """Of every output that has the same one on every path, given or not."""
    found = {name: getattr(model, name) for name in (*PARAMETERS, "feller_ratio")}
    found |= jumps.truths() if jumps else {"intensity": 0.0}
    for name, truth in estimator.truths.items():
        try:
            if has_parameter(truth, PATH):
                found.pop(name, None)
                continue
            takes_jumps = "jumps" in inspect.signature(truth).parameters
            value = truth(model, jumps=jumps) if takes_jumps else truth(model)
            found[name] = None if value is None else float(value)
        except Exception as error:
            raise InputError(
                f"estimator {estimator.name}: the truth of {name!r} must be a function from the "
                f"model to a number, and gave {summary(error)}"
            ) from from_users_frame(error)
    return {name: x for name, x in found.items() if x is not None and math.isfinite(x)}
