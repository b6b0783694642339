"""What the likelihood estimator takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jhmc.estimators.contract import Estimate as Estimate
from jhmc.model.parameters import PARAMETERS
from jhmc.model.statistics import Array

TRADING_DAYS = 252  # in a year, the unit of time
MIN_STEPS = 20
MODEL = (*PARAMETERS, "feller_ratio")
JUMP_PARAMETERS = ("intensity", "jump_mean", "jump_sd")  # a year's count; of the log price
VARIANCE_JUMP_PARAMETERS = ("variance_jump_mean",)
VARIANCE_ONLY = "_variance_only"  # ends the names of what an observed variance gives by itself
JUMP_MODELS = ("none", "price", "both")  # what jumps: nothing, the price, or its variance too
HORIZONS = {"day": 1 / TRADING_DAYS, "month": 1 / 12, "year": 1.0}

Mask = NDArray[np.bool_]
Index = NDArray[np.intp]
JumpModel = Literal["none", "price", "both"]
Progress = Callable[[float], None]  # takes the share done, from 0 to 1


def parameter_names(jumps: JumpModel) -> tuple[str, ...]:
    """Those that a fit with these jumps gives or withholds, in order."""
    of_jumps = {"price": JUMP_PARAMETERS, "both": (*JUMP_PARAMETERS, *VARIANCE_JUMP_PARAMETERS)}
    return (*MODEL, *of_jumps.get(jumps, ()))


@dataclass(frozen=True)
class Observations:
    """n rows, oldest first, and the n − 1 steps between them."""

    log_price: Array
    variance: Array | None  # a year's, such as 0.04
    dt: float  # an ordinary step, in years
    # For each step: False where it spans a night or missing rows. None means all are ordinary.
    ordinary: Mask | None = None
    # For each step of dated intraday data: its time of day as 0, 1, 2, ... steps from the first.
    clock: Index | None = None
    # For each step: its realised variance, not annualised, or NaN. Not together with `variance`.
    realised: Array | None = None
    # For each row: its date and local time, as datetime64. None where the rows have no dates.
    dates: NDArray[Any] | None = None
    # For each step of rows a day or more apart: how many steps of `dt` it lasts, which is over 1
    # for a gap. None counts a step that is not ordinary as two.
    lengths: Index | None = None
    # For each step: True where the user left it out. Its time passes, and its return is not used.
    skipped: Mask | None = None


class VarianceLaw(NamedTuple):
    """A discrete law of the variance. One that was observed has a single node.

    Attributes:
        nodes: The values that the variance may take.
        weights: Their probabilities, which add up to 1.
    """

    nodes: Array
    weights: Array


@dataclass(frozen=True)
class States:
    """The variance through time, at the fitted parameters.

    Every row has an entry, unless intraday rows were merged into longer steps: then only the rows
    at their ends do. The last three arrays describe the return since the entry before, and are NaN
    where none is used. A variance that was observed is its own band and its own smoothed value.

    Attributes:
        rows: The row to which each entry belongs.
        variance: The variance's mean, given the rows so far.
        variance_low: The lower end of its 95% band, given the same rows.
        variance_high: The upper end of that band.
        smoothed_variance: The variance's mean, given all rows.
        jump_probability: The probability that the step held a jump, given all rows.
        log_density: The log density of the log return, given the rows before it.
        residual: The normal quantile of the return's place in that law. In the model these are
            independent and standard normal.
    """

    rows: Index
    variance: Array
    variance_low: Array
    variance_high: Array
    smoothed_variance: Array
    jump_probability: Array
    log_density: Array
    residual: Array


class NoJumps(NamedTuple):
    """A likelihood-ratio test of the fitted model against one that lacks some jumps.

    Attributes:
        log_likelihood: That of the best fit without those jumps.
        statistic: Twice the log likelihood that they add.
        rejected: Whether the data show them. If not, their parameters are withheld.
    """

    log_likelihood: float
    statistic: float
    rejected: bool


@dataclass(frozen=True)
class Fit:
    """A fitted model, with what the data show of it and where it does not fit them.

    Attributes:
        estimates: By name, with the model's parameters first. An end that the data leave open is
            the parameter's limit: 0, ±1 or ±inf. A held parameter has only a value, and with
            `intervals=False` no parameter has ends.
        withheld: Why the data cannot identify each name that `estimates` lacks.
        jump_steps: The steps that more likely than not hold a jump. Step i runs from row i to
            row i + 1.
        jump_sizes: The expected jump of the log price on each of them.
        variance_jump_steps: The steps on which the variance jumped.
        residuals: The standardised moves of the "price", and of the "variance" if it was observed.
            Each step has one, which is NaN where the step is not used or holds a jump.
        diagnostics: The figures behind the findings, by name.
        findings: The ways in which the model does not fit, in plain words.
        log_likelihood: At the estimates, with no penalty. None if the search failed.
        no_jumps: The test against the model without jumps. None if their intensity was not fitted.
        states: The variance through time. None if the search failed, or in a study.
        expected_volatility: The root of the price's expected variance a year, with its jumps, over
            the "day", "month" and "year" after the last row.
        jumps: What jumps in the model: "none", "price" or "both". Where "both" was asked for
            and the data show no jumps in the variance, it is "price".
        parameters: The whole model, with withheld and held values too, as `fix` takes it. Without
            jumps `intensity` is 0. It is empty if the search failed.
        held: The names in `estimates` that were held.
        last_variance: The law of the variance at the last row, given all rows.
        no_variance_jumps: With jumps="both", the test against jumps in the price alone.
        checked: What the findings looked for, each as a noun phrase.
        finding_keys: A lasting name for each of `findings`, for programs to test.
        roots: For each profile interval, the signed roots of the likelihood ratio at its ends.
    """

    estimates: dict[str, Estimate]
    withheld: dict[str, str]
    jump_steps: Index
    jump_sizes: Array
    variance_jump_steps: Index
    residuals: dict[str, Array]
    diagnostics: dict[str, float] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)
    log_likelihood: float | None = None
    no_jumps: NoJumps | None = None
    states: States | None = None
    expected_volatility: dict[str, float] = field(default_factory=dict)
    jumps: JumpModel = "price"
    parameters: dict[str, float] = field(default_factory=dict)
    held: tuple[str, ...] = ()
    last_variance: VarianceLaw | None = None
    no_variance_jumps: NoJumps | None = None
    checked: tuple[str, ...] = ()
    finding_keys: tuple[str, ...] = ()
    roots: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """The names of all estimates, given or withheld, with the model's parameters first."""
        return list(dict.fromkeys([*parameter_names(self.jumps), *self.estimates, *self.withheld]))
