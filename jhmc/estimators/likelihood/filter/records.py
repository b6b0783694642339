"""What the filter takes and gives.

A step's kernel takes node i to node i + d − reach, for a band of 2·reach + 1 diagonals d. It is a
sum of terms, and each is exp(features @ coefficients). What leaves the grid is lost. There
are at least as many nodes as diagonals.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

from jhmc.estimators.likelihood.records import Index
from jhmc.model.statistics import Array

BLOCK = 8  # the number of nodes is a multiple of this, since the compiled passes take so many
LOG_RANGE = 250.0  # a term's logarithm is kept within ± this, so that no step is impossible
LEAST_TERM = math.exp(-LOG_RANGE)  # which no coefficient moves


class Evidence(NamedTuple):
    """What is seen of each step. Steps of one kind have the same features, and share a kernel."""

    features: Array  # a row for each kind; the first column is all 1
    kinds: Index  # of each step

    @property
    def shared(self) -> bool:
        return len(self.features) < len(self.kinds)


class Chain(NamedTuple):
    start: Array  # the probability of each node
    coefficients: Array  # by feature, term, diagonal and node
    # If given, every term but the first ends in a leap up the grid. Its three rows are the chances
    # that what is in flight at node i lands there, lands on node i + 1, or flies on from i + 1.
    leap: Array | None = None


class Expected(NamedTuple):
    """Expectations given all the steps. The first three are the log likelihood's derivatives."""

    start: Array  # in the logarithm of `Chain.start`: the law of the first node
    features: Array  # in `Chain.coefficients`: each feature's sum over the steps that went that way
    leap: Array  # in `Chain.leap`
    values: Array  # the mean of the nodes' values, before each step and after the last
    first_term: Array  # the probability that each step took it; only if no kernel is shared


class Passes(Protocol):
    """The forward pass, which has been run, and the backward pass."""

    density: Array  # of each step, given those before it
    filtered: Array  # the nodes' probabilities before each step and after the last, if kept

    def backward(self, values: Array, features: int) -> Expected:
        """With the sums of so many features. The forward pass must have been kept."""


# Runs the forward pass. The last argument says whether to keep every step's law.
RunFilter = Callable[[Evidence, Chain, bool], Passes]
