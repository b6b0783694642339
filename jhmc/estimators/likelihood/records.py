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
    """A discrete law of the variance. One that was observed has a single node."""

    nodes: Array
    weights: Array  # they add up to 1


@dataclass(frozen=True)
class States:
    """The variance through time, at the fitted parameters. Entry k belongs to row `rows[k]`.

    Every row has an entry, unless intraday rows were merged into longer steps: then only the rows
    at their ends do. The last three arrays describe the return since the entry before, and are NaN
    where none is used. A variance that was observed is its own band and its own smoothed value.
    """

    rows: Index
    variance: Array  # its mean, given the rows so far
    variance_low: Array  # the 95% band, given the same
    variance_high: Array
    smoothed_variance: Array  # its mean, given all rows
    jump_probability: Array  # given all rows
    log_density: Array  # of the log return, given the rows before it
    residual: Array  # the normal quantile of the return's place in that law: N(0, 1) in the model


class NoJumps(NamedTuple):
    """The best fit of the model without jumps."""

    log_likelihood: float
    statistic: float  # twice the log likelihood that the jumps add
    rejected: bool  # whether the data show jumps; if not, their mean and sd are withheld


@dataclass(frozen=True)
class Fit:
    """A fitted model. `states` and `expected_volatility` are empty if they were not asked for."""

    # theta, kappa, mu, sigma, rho, feller_ratio and JUMP_PARAMETERS, then the others. A value and
    # its se are finite. An end that the data leave open is the parameter's limit: 0, ±1 or ±inf.
    estimates: dict[str, Estimate]
    withheld: dict[str, str]  # why the data cannot identify a name that `estimates` lacks
    jump_steps: Index  # more likely than not to hold a jump; step i runs from row i to row i + 1
    jump_sizes: Array  # of the log price
    variance_jump_steps: Index
    # "price" and perhaps "variance": standardised, one for each step, NaN where it is not used.
    residuals: dict[str, Array]
    diagnostics: dict[str, float] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)  # misfits, in plain words
    log_likelihood: float | None = None  # None if the search for its maximum failed
    no_jumps: NoJumps | None = None
    states: States | None = None
    # By HORIZONS, from the last row: the root of a year's expected variance, jumps included.
    expected_volatility: dict[str, float] = field(default_factory=dict)
    jumps: JumpModel = "price"
    # The whole model, withheld and held values too: `fix` takes it. Empty if the search failed.
    # Without jumps `intensity` is 0, and the jumps' other parameters are absent.
    parameters: dict[str, float] = field(default_factory=dict)
    held: tuple[str, ...] = ()  # each is in `estimates` too, with a value and nothing else
    last_variance: VarianceLaw | None = None  # at the last row, given all rows
    no_variance_jumps: NoJumps | None = None  # with jumps="both": the fit with price jumps alone
    checked: tuple[str, ...] = ()  # what the findings looked for, each as a noun phrase
    finding_keys: tuple[str, ...] = ()  # a lasting name for each of `findings`
    # For each profile interval, the signed roots of the likelihood ratio at which it ends.
    roots: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """Of all estimates, given or withheld, with the model's parameters first."""
        return list(dict.fromkeys([*parameter_names(self.jumps), *self.estimates, *self.withheld]))
