"""What a fit has found, before the rules say which of it is reported."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from jhmc.estimators.likelihood.calendar.steps import Steps
from jhmc.estimators.likelihood.inference.outputs import Output, feller_output, outputs_of
from jhmc.estimators.likelihood.maximiser.search import Optimum
from jhmc.estimators.likelihood.maximiser.space import Parameters
from jhmc.estimators.likelihood.models.model import LikelihoodModel
from jhmc.estimators.likelihood.parts.jumps import NO_JUMPS, NormalJumps
from jhmc.estimators.likelihood.parts.variance import SquareRoot
from jhmc.estimators.likelihood.records import HORIZONS, Fit, NoJumps, Observations
from jhmc.model.parameters import PARAMETERS

# Twice the log likelihood that jumps must add. Without them their sizes are not identified, so it
# is not χ². About 1 in 100 simulated series, or fewer, pass by chance.
JUMPS_SHOWN = 9.0
# The relative variance of ∫Y dt given a step's ends, above which a return's own skew passes for
# jumps. An index has 0.03 in a month, and 0.08 in a quarter.
MOST_SKEW = 0.07

AnyModel = TypeVar("AnyModel", bound=LikelihoodModel)


class FitSettings(NamedTuple):
    """How a fit is to be run."""

    fixed: dict[str, float]  # with 0 for the jumps that the model lacks
    compiled: bool
    states: bool
    tick: Callable[[], None]
    jump_law: type[NormalJumps]

    def watched(self, model: AnyModel) -> AnyModel:
        model.tick = self.tick
        return model


@dataclass
class Analysis:
    obs: Observations
    steps: Steps
    # All but the estimates and the findings. Its lists and dicts are filled as the work goes on.
    fit: Fit
    outputs: dict[str, Output | None] = field(default_factory=dict)  # None if its search failed
    # What the rules and findings go by, beside the diagnostics. Each default raises no doubt.
    fitted_steps: int = 0
    moves_statistic: float = math.inf  # twice what a moving variance adds to the log likelihood
    coarse: float = 1.0  # the factor by which the filter's grid is coarser than it should be
    near_zero: float = 0.0  # the share of the time that a hidden variance is next to 0
    too_far_apart: bool = False  # the rows, for jumps to be told from the variance's own moves
    small_jump_cost: float = 0.0
    withheld_by: dict[str, str] = field(default_factory=dict)  # the key of each name's rule
    notes: dict[str, Any] = field(default_factory=dict)  # what a finding names, by its key

    @property
    def unchanged(self) -> float:
        """The share of the steps on which the price is."""
        return float(np.mean(self.steps.returns == 0))

    def add_model(self, model: LikelihoodModel, optimum: Optimum, variance: SquareRoot) -> None:
        self.outputs |= outputs_of(optimum, model.parts, PARAMETERS)
        self.outputs["feller_ratio"] = feller_output(optimum, variance)

    def test_jumps(
        self, model: LikelihoodModel, optimum: Optimum, log_likelihood: float
    ) -> NoJumps | None:
        """Against the same model without them. There is no test where their intensity is held."""
        if "intensity" in optimum.space.held:
            return None
        gain = model.gain_over(NO_JUMPS, optimum)
        return NoJumps(
            log_likelihood - gain, 2 * gain, 2 * gain > JUMPS_SHOWN and not self.too_far_apart
        )


def too_far_apart(p: Parameters, h: float) -> bool:
    return bool(p.sigma**2 * min(h, 3 / p.kappa) / (12 * p.theta) > MOST_SKEW)


def shows_jumps(test: NoJumps | None) -> bool:
    return test is None or test.rejected


def expected_volatility(
    law: NormalJumps, p: Parameters, y: float, inflow: float = 0.0
) -> dict[str, float]:
    scale, jumps = p.get("scale", 1.0), law.cumulant(p, 2)
    return {
        name: float(np.sqrt(scale**2 * SquareRoot.mean_ahead(p, y, years, inflow) + jumps))
        for name, years in HORIZONS.items()
    }
