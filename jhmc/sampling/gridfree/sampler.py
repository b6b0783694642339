"""Draws of (Y_T, I1, I2) in a few long steps."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from jhmc.errors import InputError
from jhmc.model.parameters import Model
from jhmc.model.statistics import Array
from jhmc.sampling.gridfree.long_step import LongStep, StepNoise
from jhmc.sampling.gridfree.steps import Stretch, as_X, plan
from jhmc.sampling.streams import Role, starts, stream

BLOCK = 8000  # paths drawn from one stream; changing it changes every result


class Integrals(NamedTuple):
    """What `sample_gridfree` draws. Each array has an entry for each path.

    Attributes:
        Y_T: The variance at the horizon T.
        I1: ∫Y du over [0, T].
        I2: ∫du/Y over [0, T].
    """

    Y_T: Array
    I1: Array
    I2: Array


def sample_gridfree(
    model: Model, T: float, paths: int, *, seed: int, steps: int | None = None
) -> Integrals:
    """Draw the variance at T, ∫Y du and ∫du/Y jointly, in continuous time and with no grid.

    These three decide the law of the MLE. A path takes a few long steps, however large T is.

    Args:
        model: The parameters. Its Feller ratio must be at least 1.
        T: The horizon.
        paths: How many to draw. Raising it keeps the first ones.
        seed: A whole number that decides the draws.
        steps: The number of steps. The default is the one whose accuracy has been measured, and
            more steps are not always better.

    Returns:
        The three arrays. A path that leaves the sampler's tables is NaN, which happens with a
        probability under 1e-11 a step.

    Raises:
        InputError: For parameters that need a grid.

    Example:
        >>> model = jhmc.Model(theta=2, kappa=0.5, mu=0, feller_ratio=1, rho=0.5)
        >>> Y_T, I1, I2 = jhmc.sample_gridfree(model, 300, 100_000, seed=1)
        >>> print(f"{I1.mean() / 300:.2f}")
        2.00
    """
    for name, value, least in (("paths", paths, 1), ("seed", seed, 0)):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be an int of at least {least}, not {value!r}")
    sampler = GridFree(model, [T], steps)
    result = np.empty((3, paths))
    for block, first in enumerate(range(0, paths, BLOCK)):
        Y_0 = starts(model, seed, range(block, block + 1), BLOCK)
        drawn = sampler.draw(stream(seed, Role.W, block), Y_0)
        result[:, first : first + BLOCK] = drawn[0, :, : paths - first]
    return Integrals(*result)


class GridFree:
    """The sampler for one model and its nested horizons.

    It builds its tables once and never changes, so threads may share it. It can be pickled.
    """

    def __init__(self, model: Model, horizons: Sequence[float], steps: int | None = None) -> None:
        stretches = plan(model, horizons, steps)
        alike: dict[str, list[Stretch]] = {}
        for stretch in stretches:
            alike.setdefault(_length_key(stretch), []).append(stretch)
        built = {key: _shared_step(model.feller_ratio, group) for key, group in alike.items()}
        self._route = [(built[_length_key(stretch)], stretch.steps) for stretch in stretches]
        self._model = model
        Y_per_X = model.theta / (2 * model.feller_ratio)
        self._units = np.array([[Y_per_X], [Y_per_X / model.kappa], [1 / (Y_per_X * model.kappa)]])

    def draw(
        self,
        rng: np.random.Generator,
        Y_0: Array | float | None = None,
        tick: Callable[[], None] = lambda: None,
    ) -> Array:
        """One block of paths, of shape (horizons, 3, BLOCK): Y_T, I1 and I2 at each horizon.

        `Y_0` is needed only from a stationary start.
        """
        result = np.empty((len(self._route), 3, BLOCK))
        root_X = np.full(BLOCK, np.sqrt(as_X(self._model, self._model.y0 if Y_0 is None else Y_0)))
        total_A, total_H = np.zeros((2, BLOCK))
        for row, (step, count) in zip(result, self._route, strict=True):
            for _ in range(count):
                tick()  # lets a caller abandon a long block
                noise = StepNoise.draw(rng, self._model.feller_ratio, BLOCK)
                root_X, A, H = step.take(root_X, noise)
                total_A += A
                total_H += H
            row[0], row[1], row[2] = root_X**2, total_A, total_H
            row[0, np.isnan(total_H)] = np.nan
        result *= self._units
        return result


def _length_key(stretch: Stretch) -> str:
    return f"{stretch.h:.11e}"  # 0.3 − 0.2 and 0.1 share a table


def _shared_step(F: float, stretches: list[Stretch]) -> LongStep:
    """One step for all the stretches that have its length."""
    low, high = min(s.low for s in stretches), max(s.high for s in stretches)
    return LongStep(F, stretches[0].h, low, high)
