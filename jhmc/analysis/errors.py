"""What a measure is taken of: an output's values, over the paths that have one."""

from copy import copy
from functools import cached_property, reduce

import numpy as np

from jhmc.analysis import mcse
from jhmc.analysis.controls import Controls
from jhmc.analysis.mcse import Measured
from jhmc.analysis.power import PValues
from jhmc.analysis.sample import Mask, Sample
from jhmc.errors import InputError
from jhmc.model.statistics import Array
from jhmc.store.chunks import EVENT

ALPHA = 0.05
BOUNDARY = "theta,kappa"  # the outputs that a built-in estimator's test of θκ = σ²/2 is about
_BOUNDARY_P_VALUE = EVENT + "boundary_p_value"
_BOUNDARY_REJECTED = EVENT + "rejection_rate"  # all that jhmc 0.2 stored: its verdict at 5%


class Errors:
    """One output of a sample, or several with commas between their names, on some of its paths.

    A test is judged at the level `alpha`, and `null` is a sample in which its hypothesis holds.
    """

    def __init__(
        self,
        sample: Sample,
        name: str,
        among: Mask | None = None,
        alpha: float = ALPHA,
        null: Sample | None = None,
    ) -> None:
        self.sample, self.name, self.names = sample, name, name.split(",")
        self.alpha, self.null = alpha, null
        self.among = has_values(sample, name) if among is None else among
        self.n = int(np.count_nonzero(self.among))
        self._pick = slice(None) if self.n == self.among.size else self.among  # saves a copy
        self._controls: Controls | None = None

    def with_controls(self, controls: Controls) -> "Errors":
        """The same, but that `average` uses these."""
        controlled = copy(self)
        controlled._controls = controls
        vars(controlled).pop("mean_error", None)
        return controlled

    def average(self, values: Array) -> Measured:
        """The mean of a number of each path, by the control variates if there are any."""
        return self._controls.mean(values, self.among) if self._controls else mcse.mean(values)

    def of(self, name: str) -> Array:
        """That output's estimates on these paths."""
        return self.sample.estimate(name)[self._pick]

    def column(self, name: str) -> Array:
        return self.sample.column(name)[self._pick]

    def event(self, name: str) -> Mask:
        return self.column(EVENT + name) == 1

    @cached_property
    def values(self) -> Array:
        return self.of(self.names[0])

    @cached_property
    def truth(self) -> Array | float:
        """One number, or one for each path. It is 0 for an output that has none."""
        truth = self.sample.truth(self.name)
        return truth[self._pick] if isinstance(truth, np.ndarray) else truth or 0.0

    @property
    def truth_varies(self) -> bool:
        return isinstance(self.truth, np.ndarray)

    @cached_property
    def x(self) -> Array:
        """Estimate minus truth; with no truth, the estimate itself."""
        return self.values - self.truth

    @cached_property
    def mean_error(self) -> Measured:
        return self.average(self.x)

    @cached_property
    def ordered(self) -> Array:
        return np.sort(self.x)

    @cached_property
    def reaches(self) -> tuple[Mask, Mask]:
        """Whether each interval reaches down to the truth, and whether it reaches up to it."""
        low, high = self.sample.interval(self.name)
        return low[self._pick] <= self.truth, high[self._pick] >= self.truth

    @cached_property
    def widths(self) -> Array:
        low, high = self.sample.interval(self.name)
        widths = np.subtract(high, low, out=high)[self._pick]
        widths[np.isnan(widths)] = np.inf  # both ends are infinite
        return widths

    @property
    def is_test(self) -> bool:
        """On a grid the test of the boundary rejects a true one, so there it does not count."""
        if self.name == BOUNDARY and not self.sample.method.on_grid:
            return self.sample.has(_BOUNDARY_P_VALUE) or self.sample.has(_BOUNDARY_REJECTED)
        return self.name in self.sample.tests

    @property
    def rejected(self) -> Mask:
        """Whether the test rejects on each path, at the level `alpha`."""
        if self._has_verdicts and self.alpha == ALPHA:
            return (self.column(_BOUNDARY_REJECTED) == 1) | (
                self.column(_BOUNDARY_P_VALUE) <= ALPHA
            )
        return self._p <= self.alpha

    @property
    def p_values(self) -> PValues:
        return PValues(self.sample.index[self._pick], self._p)

    @cached_property
    def under_null(self) -> "Errors | None":
        """The same test in the null's sample, on every path that gave a p-value."""
        if self.null is None or not {*self.names} <= {*self.null.outputs}:
            return None
        return Errors(self.null, self.name, alpha=self.alpha)

    @property
    def _has_verdicts(self) -> bool:
        return self.name == BOUNDARY and self.sample.has(_BOUNDARY_REJECTED)

    @property
    def _p(self) -> Array:
        if self._has_verdicts:
            raise InputError(
                f"method {self.sample.name} was run by jhmc 0.2, which stored its test only at the "
                f"5% level. For its p-values, simulate again with --redo {self.sample.name}"
            )
        return self.column(_BOUNDARY_P_VALUE) if self.name == BOUNDARY else self.values

    @cached_property
    def dominated(self) -> bool:
        """Whether a few paths decide the moments, so that they and their MCSEs are unreliable."""
        # θ̂ divides by κ̂ and has no mean. That shows once κ̂ can come near 0, whether or not this
        # sample happens to hold one of the huge values.
        ratio = self.name == "theta" and "kappa" in self.sample.outputs
        if ratio and (self.of("kappa") < self.sample.model.kappa / 4).any():
            return True
        if not np.isfinite(extremes := np.array([self.x.min(), self.x.max()])).all():
            return True
        centre = 0 if self.sample.has_truth(self.name) else self.x.mean()
        deviations = self.x - centre if centre else self.x
        few, half = 1 + self.n // 2000, deviations @ deviations / 2
        if self.n < 30 or few * np.square(extremes - centre).max() <= half:
            return False
        squares = deviations**2
        squares.partition(-few)
        return bool(squares[-few:].sum() > half)


def has_values(sample: Sample, name: str, part: str | None = "") -> Mask:
    """Whether each stored path has that output, or such a `part` of it as "_se". None: all do."""
    if part is None:
        return np.ones(sample.done, bool)
    if part and not sample.about.recomputed:
        return ~np.isnan(sample.column(name + part))
    return ~reduce(np.logical_or, (np.isnan(sample.estimate(one)) for one in name.split(",")))
