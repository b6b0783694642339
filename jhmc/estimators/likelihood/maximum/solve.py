"""What is done with any of the likelihoods: its maximum, its intervals, and the test for jumps."""

import math
from dataclasses import dataclass

import numpy as np

from jhmc.estimators.likelihood import findings
from jhmc.estimators.likelihood.maximum.intervals import Answers
from jhmc.estimators.likelihood.maximum.search import (
    Likelihood,
    Maximum,
    Objective,
    climb,
    maximise,
)
from jhmc.estimators.likelihood.parameters import Parameters, Space
from jhmc.estimators.likelihood.records import HORIZONS, JUMP_PARAMETERS, NoJumps, Progress
from jhmc.estimators.likelihood.transition import expected_variance
from jhmc.model.statistics import Array

# Twice the log likelihood that jumps, or a moving variance, must add. Without them some parameters
# are not identified, so it is not χ². About 1 in 100 simulated series, or fewer, pass by chance.
JUMPS_SHOWN, MOVES_SHOWN = 9.0, 12.0
OBVIOUS = 150.0  # a loss of log likelihood that no search is needed to confirm
# The relative variance of ∫Y dt given a step's ends, above which a return's own skew passes for
# jumps. An index has 0.03 in a month, and 0.08 in a quarter.
COARSE = 0.07
CROWDED = 0.05  # a cost of `Crowd` at which it, and not the data, sets the jumps' parameters
USUAL_EVALUATIONS = 40  # in a whole fit


@dataclass
class Fitting:
    """How a fit is to be run."""

    compiled: bool
    states: bool
    progress: Progress | None
    evaluations: int = 0

    def objective(self, likelihood: Likelihood, space: Space) -> Objective:
        return Objective(likelihood, space, self._tick)

    def _tick(self) -> None:
        self.evaluations += 1
        if self.progress:
            self.progress(math.tanh(self.evaluations / USUAL_EVALUATIONS))


def solve(objective: Objective) -> Maximum | None:
    """From the guess that the data gave or, if that fails, from the penalties' centre."""
    space = objective.space
    centre = np.where(np.array(space.names) == "mu", space.start, 0)
    return maximise(objective, space.start) or maximise(objective, centre)


def without_jumps(top: Maximum) -> NoJumps:
    """Compare a maximum with the best that its likelihood does without jumps."""
    space = top.objective.space.without_jumps()
    objective = top.objective._replace(space=space, tilt=0.0, pivot=0.0)
    kept = [top.objective.space.names.index(name) for name in space.names]
    point, _ = climb(objective, objective.at(top.x[kept]), top.covariance[np.ix_(kept, kept)], 0.02)
    value = min(point.value + space.penalty(point.x)[0], top.log_likelihood)
    return comparison(top.log_likelihood, value)


def variance_moves(top: Maximum, h: float) -> bool:
    """Whether the data reject a constant variance, under which κ, σ and ρ mean nothing.

    Their profiles cannot be trusted to find that model, which lies far off along a ridge.
    """
    space, x = top.objective.space, top.x.copy()
    objective = top.objective._replace(tilt=0.0, pivot=0.0)
    fixed = [space.names.index(name) for name in ("kappa", "sigma", "rho")]
    kappa, sigma, _ = (space.coordinates[k].unit for k in fixed)
    # A variance that strays by 1%, and forgets it within a step.
    x[fixed] = -math.log(h * kappa), math.log(math.sqrt(2e-4 * space.at(x).theta / h) / sigma), 0
    point = objective.at(np.clip(x, space.low, space.high))
    if top.value - point.value < OBVIOUS:
        free = ~np.isin(np.arange(len(x)), fixed)
        point, _ = climb(objective, point, top.covariance * np.outer(free, free), 0.02)
    return not 2 * (top.log_likelihood - point.value - space.penalty(point.x)[0]) <= MOVES_SHOWN


def comparison(with_jumps: float, without: float) -> NoJumps:
    statistic = 2 * float(with_jumps - without)
    return NoJumps(float(without), statistic, statistic > JUMPS_SHOWN)


def give_jumps(answers: Answers, top: Maximum, no_jumps: NoJumps) -> None:
    if not no_jumps.rejected:
        answers.withhold(findings.NO_JUMPS, *JUMP_PARAMETERS)
    space = top.objective.space
    if space.crowd is not None and space.crowd.cost(space.at(top.x)) > CROWDED:
        answers.withhold(findings.TOO_SMALL, *JUMP_PARAMETERS)
    for name in JUMP_PARAMETERS:
        answers.give_parameter(top, name)


def give_jumps_of_steps(answers: Answers, top: Maximum, h: float) -> NoJumps:
    """Where `top` is of the whole model, with steps of h."""
    no_jumps, p = without_jumps(top), top.objective.space.at(top.x)
    if p.sigma**2 * min(h, 3 / p.kappa) / (12 * p.theta) > COARSE:
        answers.withhold(findings.TOO_COARSE, *JUMP_PARAMETERS)
        no_jumps = no_jumps._replace(rejected=False)
    give_jumps(answers, top, no_jumps)
    return no_jumps


def give_variance(answers: Answers, top: Maximum, suffix: str = "") -> None:
    """θ and κ. An estimate at one of κ's limits is the limit's, so it is withheld."""
    space, kappa = top.objective.space, "kappa" + suffix
    k = space.names.index("kappa")
    if top.x[k] < space.low[k] + 1:
        answers.withhold(findings.NO_LEVEL, "theta" + suffix)
    answers.give_parameter(top, "theta", suffix)
    answers.give_parameter(top, "kappa", suffix)
    if (found := answers.estimates.get(kappa)) is None:
        return
    # If an observed variance alone puts no bound on κ, the returns' bound is not to be trusted:
    # over such steps their law is far from the likelihood's. And σ² grows with κ.
    if top.x[k] > space.high[k] - 0.2 or (suffix and found.high == math.inf):
        reason = f"{findings.NO_MEMORY} (κ is at least {found.low:.3g})"
        answers.withhold(reason, kappa, "kappa", "sigma", "rho")


def give_model(answers: Answers, top: Maximum) -> None:
    give_variance(answers, top)
    for name in ("mu", "sigma", "rho"):
        answers.give_parameter(top, name)
    answers.give_feller_ratio(top)


def expected_volatility(p: Parameters, y: float, scale: float = 1.0) -> dict[str, float]:
    jumps = 0.0 if p.intensity is None else p.intensity * (p.jump_mean**2 + p.jump_sd**2)
    return {
        name: math.sqrt(scale**2 * expected_variance(p, y, years) + jumps)
        for name, years in HORIZONS.items()
    }


def jump_size(p: Parameters, move: Array, variance: Array) -> Array:
    """The mean of a jump, given its sum `move` with a centred diffusion of this variance."""
    return np.asarray(move - (move - p.jump_mean) * variance / (variance + p.jump_sd**2))
