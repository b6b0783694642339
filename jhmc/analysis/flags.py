"""What a reader must know before trusting a number. A flag travels with it, into every format."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from jhmc.analysis.mcse import Measured
from jhmc.analysis.sample import Sample

# Combined. Chance alone then flags one entry in 150,000, which a large sweep can have.
GRID_MCSES = 4.5
_ASYMPTOTIC = 50  # the least (F − 1)κT at which the normalised errors are close to normal


class Flag(NamedTuple):
    code: str  # for CSV and JSON
    note: str  # for print
    mark: str = ""  # beside the entry, where it has one of its own


DOMINATED = Flag(
    "dominated", "A few paths dominate this entry, so neither it nor its MCSE is reliable.", "†"
)
GRID = Flag(
    "grid",
    f"The time grid moves this entry: it is over {GRID_MCSES} MCSEs from that of the same "
    "estimator in continuous time.",
    "‡",
)
GRID_UNCHECKED = Flag(
    "grid_unchecked",
    "The time grid may move this entry: the run has no grid-free paths to compare it with. "
    "Simulating it again adds them, if gridfree can draw this model.",
)
INEXACT = Flag(
    "inexact",
    "This entry includes any error of the method's scheme and step: the observed paths are not "
    "exact.",
)
JUMPS_UNSEEN = Flag(
    "jumps_unseen",
    "The jumps cannot affect this method: it observes the Brownian motions, and not the prices.",
)
EARLY = Flag(
    "early",
    "The normal limit of Theorem 5.1 is not yet accurate here, since (Feller ratio − 1)·κT is "
    f"under {_ASYMPTOTIC}.",
)
ASYMPTOTIC = Flag(
    "asymptotic",
    "This is the asymptotic test, whose true size at a short horizon is not 5%. The calibrated "
    "estimator's test has that size.",
)
INFINITE = Flag(
    "infinite",
    "Some paths give an infinite value or interval, so this entry is not finite.",
)

# Those that an estimator's `flags` may name.
BY_CODE = {flag.code: flag for flag in (ASYMPTOTIC,)}


def sample_flags(s: Sample) -> Iterator[Flag]:
    """Those that bear on all its numbers."""
    if s.cell.setting.jumps and not s.method.observer.sees_prices:
        yield JUMPS_UNSEEN
    if s.method.without_grid() and not ((twin := s.without_grid()) and twin.done):
        yield GRID_UNCHECKED
    if s.method.observes_inexact_paths(s.model):
        yield INEXACT


def limit_flags(s: Sample) -> Iterator[Flag]:
    """Those that bear on a comparison with the limit law."""
    F = s.model.feller_ratio
    if F > 1 and (F - 1) * s.model.kappa * s.T < _ASYMPTOTIC:
        yield EARLY


def moved(on_grid: Measured, without: Measured) -> bool:
    gap = abs(on_grid.value - without.value)
    return gap > GRID_MCSES * math.hypot(on_grid.mcse, without.mcse)
