"""What an estimator is: a function of what is observed, and what it says about itself.

    function(x, known, **options) -> {name: number or Estimate}

With `observe: data` or `price_only`, `x` is one `Observed` path and the values are numbers. With
`brownian` or `prices`, `x` is the `Statistics` of many paths and the values are arrays. A value of
None is withheld, and its path counts for the other outputs. An exception or a NaN fails the path.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from jhmc.model.parameters import Known, Model
from jhmc.model.statistics import Statistics

Sees = Literal["statistics", "series"]


class Estimate(NamedTuple):
    """A value, with its standard error and the ends of its 95% interval where they are known.

    Each is a number, or an array with one for each path. `se` alone gives a normal interval.
    """

    value: Any
    se: Any = None
    low: Any = None
    high: Any = None


@dataclass(frozen=True, eq=False)
class Estimator:
    """A function, and what the rest of jhmc needs to know of it. Only the first two are needed."""

    name: str
    function: Callable[..., Mapping[str, Any]]
    # Each output's true value. Those named as in the model or its jumps have theirs already.
    # A function takes the model, and `jumps` if it has a parameter of that name.
    truths: Mapping[str, Callable[..., float | None]] = field(default_factory=dict)
    # Each output's label in tables and figures, as LaTeX mathematics without the dollar signs.
    labels: Mapping[str, str] = field(default_factory=dict)

    sees: Sees | None = None  # None: whatever the observer gives
    uses_known: bool = True  # False where `assume` could change nothing
    least_steps: int = 2  # between the observations of a series
    # What is true or false of each path, by the name of the measure that is its share.
    # Unlike `function` it may see the true model, to check a region against it.
    events: Callable[[Statistics, Known, Model], Mapping[str, Any]] | None = None
    # From a measure's name to a flag that its entries carry.
    flags: Mapping[str, str] = field(default_factory=dict)
    unbounded: bool = False  # an infinite value is an answer, and not a failure
    # Its outputs are so cheap that a run stores only the statistics, and a reader recomputes them.
    recomputed: bool = False
    # A guess at the time of one call for each path, from the rows of a series. None: measure it.
    seconds: Callable[[int], float] | None = None
    holds_gil: bool = True  # so that it needs processes to use several cores

    def __call__(self, *arguments: Any, **options: Any) -> Mapping[str, Any]:
        return self.function(*arguments, **options)
