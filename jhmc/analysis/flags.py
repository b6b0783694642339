"""What a reader must know before trusting a number. A flag travels with it, into every format."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from jhmc.analysis.errors import Errors
from jhmc.analysis.sample import Sample
from jhmc.estimators.registry import caveats

# Combined. Chance alone then flags one entry in 150,000, which a large sweep can have.
GRID_MCSES = 4.5
_NEARLY_NORMAL = 50  # the least (F − 1)κT at which the normalised errors are close to normal
_NULL_REJECTIONS = 10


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
    f"under {_NEARLY_NORMAL}.",
)
INFINITE = Flag(
    "infinite",
    "Some paths give an infinite value or interval, so this entry is not finite.",
)
CONTROLS = Flag(
    "controls",
    "Control variates were used: the estimand is that of the plain average, with a smaller MCSE.",
)
CONTROLS_REFUSED = Flag(
    "controls_refused",
    "This entry is the plain average, since the mean of a control variate is far from 0. With a "
    "few hundred paths, that can be chance.",
)
IMPRECISE = Flag("imprecise", "The MCSE of this entry is above the target that `precision` sets.")
ORACLE = Flag("oracle", "This estimator is an oracle: it was shown the true path.")
SMALL_NULL = Flag(
    "small_null",
    f"The critical value is unreliable, since under {_NULL_REJECTIONS} paths of the null fall "
    "beyond it. Simulate more paths.",
)
NULL_SURVIVORS = Flag(
    "null_survivors",
    "The critical value is from those paths of the null that gave a p-value, and some did not.",
)


def sample_flags(s: Sample) -> Iterator[Flag]:
    """Those that bear on all its numbers."""
    if s.cell.setting.jumps and not s.method.observer.sees_prices:
        yield JUMPS_UNSEEN
    if s.method.without_grid() and not ((twin := s.without_grid()) and twin.done):
        yield GRID_UNCHECKED
    if s.method.observes_inexact_paths(s.model):
        yield INEXACT
    if s.about.oracle:
        yield ORACLE


def limit_flags(s: Sample) -> Iterator[Flag]:
    """Those that bear on a comparison with the limit law."""
    F = s.model.feller_ratio
    if F > 1 and (F - 1) * s.model.kappa * s.T < _NEARLY_NORMAL:
        yield EARLY


def estimator_flags(s: Sample, outputs: str, measure: str = "") -> Iterator[Flag]:
    """The estimator's own caveats on a measure of those outputs, or with none on their values."""
    setup = s.method.setup(s.model, s.cell.setting.jumps, s.T)
    for caveat in caveats(s.about.estimator, setup):
        on_outputs = not caveat.outputs or outputs in caveat.outputs
        if on_outputs and (not caveat.measures or measure in caveat.measures):
            yield Flag(caveat.code, caveat.note)


def null_flags(e: Errors) -> Iterator[Flag]:
    """Those that bear on a critical value that is taken from the null's sample."""
    null = e.under_null
    if null is None or null.n * e.alpha < _NULL_REJECTIONS:
        yield SMALL_NULL
    if null is not None and null.n < null.sample.done:
        yield NULL_SURVIVORS


def moved(on_grid: tuple[float, float], without: tuple[float, float]) -> bool:
    """Each is a value and its MCSE."""
    (value, mcse), (exact, exact_mcse) = on_grid, without
    return abs(value - exact) > GRID_MCSES * math.hypot(mcse, exact_mcse)
