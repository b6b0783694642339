"""What an estimator returns, checked and laid out as columns; and each output's true value."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.contract import PATH, Estimate, Estimator, Test, parameters
from jhmc.model.jumps import JumpLaw
from jhmc.model.parameters import PARAMETERS, Model
from jhmc.model.sample_path import TruePath
from jhmc.model.statistics import STATISTICS
from jhmc.plugins.code import from_users_frame, summary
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
            f"estimator {estimator} returned {describe(result)}; expected a dict from 1 to "
            f"{MAX_OUTPUTS} names to numbers, such as {_EXAMPLE}"
        )
    columns = {}
    for name, output in result.items():
        if paths is None and isinstance(output, float):  # the usual case, on every path
            columns[name] = output
        elif isinstance(output, Test):
            if output.p_value is not None:
                columns[name] = _p_values(output.p_value, estimator, name, paths)
        elif isinstance(output, Estimate):
            for part, numbers in _with_interval(output, estimator, name, paths).items():
                if part and f"{name}{part}" in result:
                    raise InputError(f"estimator {estimator} gave {name}{part} twice; rename one")
                columns[f"{name}{part}"] = numbers
        elif output is not None:
            columns[name] = _numbers(output, estimator, name, paths)
    return columns


def _with_interval(
    output: Estimate, estimator: str, name: Any, paths: int | None
) -> dict[str, Any]:
    """By the ending of each column's name."""
    if output.value is None:
        return {}
    value, se, low, high = (x if x is None else _numbers(x, estimator, name, paths) for x in output)
    if (low is None) != (high is None):
        raise InputError(
            f"estimator {estimator} gave {name!r} one end of an interval; give both `low` and "
            "`high`, with math.inf for an open end"
        )
    if (se is not None and _any(se < 0)) or (low is not None and _any(low > high)):
        raise InputError(
            f"estimator {estimator} gave {name!r} a negative se, or `low` above `high`; "
            "expected jhmc.Estimate(value, se, low, high)"
        )
    if low is None and se is not None:
        reach = Z95 * se
        low, high = value - reach, value + reach
    parts = zip(("", *PARTS), (value, se, low, high), strict=True)
    return {part: numbers for part, numbers in parts if numbers is not None}


def _p_values(value: Any, estimator: str, name: Any, paths: int | None) -> Any:
    p = _numbers(value, estimator, name, paths)
    if not isinstance(value, float) and np.asarray(value).dtype == bool:
        fault = "true or false"  # as a p-value, True would mean the opposite of "reject"
    elif _any(outside := (p < 0) | (p > 1)):
        fault = repr(float(np.extract(outside, p)[0]))
    else:
        return p
    raise InputError(
        f"estimator {estimator} gave the test {name!r:.70} a p-value of {fault}; expected a number "
        "from 0 to 1"
    )


def _any(condition: Any) -> bool:
    """np.any takes microseconds over one bool, and that would be on every path."""
    return condition if isinstance(condition, bool) else bool(condition.any())


def check_name(name: Any, estimator: str, others: Collection[Any]) -> None:
    if not (isinstance(name, str) and 0 < len(name) <= MAX_NAME and name.isprintable()):
        fault = f"a name is text of 1 to {MAX_NAME} printable characters"
    elif set(name) & set(",/\\:") or name != name.strip():
        fault = "a name has no comma, slash or colon, and no space at its ends"
    elif name in _TAKEN:
        fault = "a run has a column of that name already"
    elif name.endswith(TRUTH) and name.removesuffix(TRUTH) in others:
        fault = "that is the column of the other output's truth, which `truths` gives"
    else:
        return
    raise InputError(f"estimator {estimator} returned an output named {name!r:.70}; {fault}")


def _numbers(value: Any, estimator: str, name: Any, paths: int | None) -> Any:
    if paths is None and isinstance(value, float):
        return float(value)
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
        f"estimator {estimator} returned {describe(value)} for {name!r:.70}; expected {wanted}, "
        "or a jhmc.Estimate(value, se, low, high) of such"
    )


def describe(value: Any) -> str:
    """For a message about a wrong return value."""
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with the shape {value.shape}"
    return "None" if value is None else printable(f"{type(value).__name__} {value!r:.40}")


def needs_path(estimator: Estimator) -> bool:
    """Whether it, or one of its truths, is a function of the true path."""
    return estimator.oracle or bool(estimator.path_truths)


def truths(estimator: Estimator, model: Model, jumps: JumpLaw | None) -> dict[str, float]:
    """Of every output that has the same one on every path, whether or not it is given."""
    values = {name: getattr(model, name) for name in (*PARAMETERS, "feller_ratio")}
    values |= jumps.truths() if jumps else {"intensity": 0.0}
    for name in estimator.truths:
        varies = name in estimator.path_truths
        values[name] = math.nan if varies else bound_truth(estimator, name, model, jumps)(None)
    return {name: value for name, value in values.items() if math.isfinite(value)}


def bound_truth(
    estimator: Estimator, name: str, model: Model, jumps: JumpLaw | None
) -> Callable[[TruePath | None], float]:
    """One of its truths, as a function of the path alone. NaN stands for None."""
    truth = estimator.truths[name]
    names = list(parameters(truth))
    arguments = [] if names and names[0] in (PATH, "jumps") else [model]
    offered = {"model": model, "jumps": jumps}
    keywords = {key: offered[key] for key in names[len(arguments) :] if key in offered}
    takes_path = PATH in names

    def of(path: TruePath | None) -> float:
        try:
            value = truth(*arguments, **keywords, **({PATH: path} if takes_path else {}))
            return math.nan if value is None else float(value)
        except Exception as error:
            raise InputError(
                f"estimator {estimator.name}: the truth of {name!r} must be a function from the "
                f"{PATH if takes_path else 'model'} to a number, and gave {summary(error)}"
            ) from from_users_frame(error)

    return of
