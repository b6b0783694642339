"""What an estimator is: a function of what is observed, and what it says about itself.

    function(x, known, **options) -> {name: number, Estimate or Test}

With `observe: data` or `price_only`, `x` is one `Observed` path and the values are numbers. With
`brownian` or `prices`, `x` is the `Statistics` of many paths and the values are arrays. A value of
None is withheld, and its path counts for the other outputs. An exception or a NaN fails the path.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from jhmc.model.jumps import JumpLaw
from jhmc.model.parameters import Known, Model
from jhmc.model.statistics import Statistics
from jhmc.plugins.code import UsersCode
from jhmc.plugins.origin import is_built_in

Sees = Literal["statistics", "series"]

# The parameters that jhmc itself fills, where a user's function names them.
RNG, PATH = "rng", "path"


class Estimate(NamedTuple):
    """An output with a standard error, a 95% interval, or both.

    An estimator returns it in place of a bare number, which gives that output `coverage` and the
    other measures of intervals. Each field is a number or, for an estimator of `Statistics`, an
    array with one for each path.

    Attributes:
        value: The estimate. None withholds it.
        se: Its standard error. Without `low` and `high`, the interval is value ± 1.96·se.
        low: The interval's lower end, which may be `-math.inf`.
        high: The interval's upper end, which may be `math.inf`.

    Example:
        >>> jhmc.Estimate(3.9, se=0.4)
        Estimate(value=3.9, se=0.4, low=None, high=None)
    """

    value: Any
    se: Any = None
    low: Any = None
    high: Any = None


@dataclass(frozen=True)
class Test:
    """An output that is a hypothesis test.

    An estimator returns it in place of a bare number, which gives that output the measures
    `rejection_rate` and `size_adjusted_power`. The p-value is stored, so the level can be chosen
    when the table is made.

    Attributes:
        p_value: A number from 0 to 1 or, for an estimator of `Statistics`, an array with one for
            each path. None withholds it.

    Example:
        >>> jhmc.Test(p_value=0.03)
        Test(p_value=0.03)
    """

    __test__ = False  # or pytest would collect it from users' test files

    p_value: Any


class Setup(NamedTuple):
    """What a study asks of an estimator, in one cell and at one horizon."""

    model: Model
    jumps: JumpLaw | None
    T: float
    observe: str
    every: float | None
    options: Mapping[str, Any]


class Caveat(NamedTuple):
    """A reason not to trust an estimator in some setup. Tables show it as a flag."""

    code: str  # for CSV and JSON
    note: str  # for print
    outputs: tuple[str, ...] = ()  # that it bears on; all of them, if it names none
    measures: tuple[str, ...] = ()  # likewise


def parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):  # compiled code, or no function at all; a call will tell
        return {}


@dataclass(frozen=True, eq=False)
class Estimator:
    """A function, and what the rest of jhmc needs to know of it. Only the first two are needed."""

    name: str
    function: Callable[..., Mapping[str, Any]]
    # Each output's true value. Those named as in the model or its jumps have theirs already.
    # A function takes the model, and `jumps` or `path` if it has a parameter of that name.
    truths: Mapping[str, Callable[..., float | None]] = field(default_factory=dict)
    # Each output's label in tables and figures, as LaTeX mathematics without the dollar signs.
    labels: Mapping[str, str] = field(default_factory=dict)

    sees: Sees | None = None  # None: whatever the observer gives
    uses_known: bool = True  # False where `assume` could change nothing
    least_steps: int = 2  # between the observations of a series
    needs_regular_rows: bool = False  # so that it refuses an observer that gives `times`
    # Refuses a setup before anything is written, with a KeyProblem such as ("options", "fix").
    check: Callable[[Setup], None] = lambda setup: None
    # It is asked when a run is read, so a new caveat reaches the runs that are already stored.
    caveats: Callable[[Setup], Iterable[Caveat]] = lambda setup: ()
    # Raise it whenever a built-in's numbers change, so that no stored run is added to.
    revision: int = 0
    # What is true or false of each path, by the name of the measure that is its share.
    # Unlike `function` it may see the true model, to check a region against it.
    events: Callable[[Statistics, Known, Model], Mapping[str, Any]] | None = None
    unbounded: bool = False  # an infinite value is an answer, and not a failure
    # Its outputs are so cheap that a run stores only the statistics, and a reader recomputes them.
    recomputed: bool = False
    # For one that is recomputed: its values with no standard errors, where a reader needs no more.
    values_alone: Callable[[Statistics, Known], Mapping[str, Any]] | None = None
    # A guess at the time of one call for each path, from the rows of a series. None: measure it.
    seconds: Callable[[int], float] | None = None
    holds_gil: bool = True  # so that it needs processes to use several cores

    def __call__(self, *arguments: Any, **options: Any) -> Mapping[str, Any]:
        return self.function(*arguments, **options)

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        return self.function

    @cached_property
    def oracle(self) -> bool:
        """Whether its function is shown the true path. With a default, `path` is an option."""
        path = dict(list(parameters(self.function).items())[2:]).get(PATH)
        return path is not None and (path.default is path.empty or path.default is None)

    @cached_property
    def path_truths(self) -> dict[str, Callable[..., float | None]]:
        """Those of its truths that vary by path."""
        return {name: truth for name, truth in self.truths.items() if PATH in parameters(truth)}

    @cached_property
    def code(self) -> UsersCode | None:
        """What of it the user wrote. Each study has its own copy of a user's estimator."""
        if is_built_in(self.function):
            return None
        truths = sorted(self.path_truths.items())
        return UsersCode(f"the estimator {self.name}", [self.function, truths])
