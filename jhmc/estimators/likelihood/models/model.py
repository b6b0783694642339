"""What any of the likelihoods can do: be evaluated, be fitted, and test a simpler model."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from jhmc.estimators.likelihood.maximiser.search import (
    Evaluation,
    Objective,
    Optimum,
    maximise,
    nested,
    with_rivals,
)
from jhmc.estimators.likelihood.maximiser.space import Parameters, Space
from jhmc.estimators.likelihood.parts.part import Part


class LikelihoodModel:
    """A subclass sets `parts`, and says how to `evaluate` them."""

    parts: Sequence[Part]
    start: Mapping[str, float] = {}  # where the search begins, if not at the parts' first guesses
    tick: Callable[[], None] = staticmethod(lambda: None)  # called at each evaluation

    def evaluate(self, p: Parameters, grid: Any) -> Evaluation:
        """At the first row of `p`, with the gradient if the others are those of `Space.nudged`."""
        raise NotImplementedError

    def log_likelihood(self, p: Mapping[str, float]) -> float:
        return float(self.evaluate(Parameters(p).columns(), None).steps.sum())

    def space(self, fixed: Mapping[str, float]) -> Space:
        coordinates = (c for part in self.parts for c in part.coordinates)
        return Space(coordinates, fixed, lambda p: sum(part.cost(p) for part in self.parts))

    def fit(self, fixed: Mapping[str, float], near: Optimum | None = None) -> Optimum | None:
        """The maximum with these parameters held. None if the search fails.

        It starts from the guess that the data gave or, if that fails, from the priors' centre.
        A model that lies within another starts `near` that one's optimum, and borrows its
        curvature: it serves for a test, and not for intervals.
        """
        objective = Objective(self.evaluate, space := self.space(fixed), self.tick)
        if near is not None:
            return nested(objective, near)
        centre = np.where([c.link == "plain" for c in space.coordinates], space.start, 0)
        optimum = maximise(objective, space.position(self.start)) or maximise(objective, centre)
        if optimum is None:
            return None
        guesses = (guess for part in self.parts for guess in part.other_guesses)
        free = (guess for guess in guesses if guess.keys() & space.names)
        return with_rivals(
            optimum, (space.position(optimum.parameters | dict(each)) for each in free)
        )

    def gain_over(self, fixed: Mapping[str, float], optimum: Optimum) -> float:
        """The log likelihood that `optimum` gains over the best fit with these held too."""
        simpler = self.fit(optimum.space.held | dict(fixed), near=optimum)
        if simpler is None:
            return math.nan
        return max(float(optimum.log_likelihood - simpler.log_likelihood), 0.0)
