"""What a measure is taken of: an output's values, over the paths that have one."""

from functools import cached_property, reduce
from typing import Any

import numpy as np

from jhmc.analysis.sample import Sample, parts
from jhmc.estimators.contract import Estimate
from jhmc.model.statistics import Array


class Errors:
    """`name` is one output, or several with commas. `among` picks some of the sample's paths."""

    def __init__(self, sample: Sample, name: str, among: Any = None) -> None:
        self.sample, self.name, self.names = sample, name, name.split(",")
        self.truth = sample.about.truths.get(name, 0.0)
        among = has_values(sample, name) if among is None else among
        self._pick = slice(None) if among.dtype == bool and among.all() else among  # saves a copy

    def of(self, name: str) -> Array:
        """That output's estimates on these paths."""
        return self.sample.estimates[name][self._pick]

    def event(self, name: str) -> Any:
        return self.sample.events[name][self._pick]

    @cached_property
    def values(self) -> Array:
        return self.of(self.names[0])

    @cached_property
    def x(self) -> Array:
        """Estimate minus truth; with no truth, the estimate itself."""
        return self.values - self.truth

    @cached_property
    def ordered(self) -> Array:
        return np.sort(self.x)

    @cached_property
    def stated(self) -> Estimate:
        """With the standard errors and intervals that the estimator gave."""
        columns = self.sample.columns(parts(self.name)[1:]).values()
        return Estimate(self.values, *(values[self._pick] for values in columns))

    @cached_property
    def widths(self) -> Array:
        widths = self.stated.high - self.stated.low
        widths[np.isnan(widths)] = np.inf  # both ends are infinite
        return widths

    @cached_property
    def dominated(self) -> bool:
        """Whether a few paths decide the moments, so that they and their MCSEs are unreliable."""
        # θ̂ divides by κ̂ and has no mean. That shows once κ̂ can come near 0, whether or not this
        # sample happens to hold one of the huge values.
        ratio = self.name == "theta" and "kappa" in self.sample.estimates
        if ratio and (self.of("kappa") < self.sample.model.kappa / 4).any():
            return True
        if np.isinf(self.x).any():
            return True
        few = 1 + self.x.size // 2000
        squares = (self.x if self.name in self.sample.about.truths else self.x - self.x.mean()) ** 2
        squares.partition(-few)
        return self.x.size >= 30 and bool(squares[-few:].sum() > squares.sum() / 2)


def has_values(sample: Sample, name: str, part: str | None = "") -> Any:
    """Whether each stored path has that output, or such a `part` of it as "_se". None: all do."""
    if part is None:
        return np.ones(sample.done, bool)
    if part and not sample.about.recomputed:
        return ~np.isnan(sample.columns([name + part])[name + part])
    return ~reduce(np.logical_or, (np.isnan(sample.estimates[one]) for one in name.split(",")))
