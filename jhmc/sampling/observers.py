"""What an estimator sees of a path. To add an observer, subclass one here and list it below.

`recording.record` draws the paths once for all the observers whose `recording` is equal. Each
observer's `views` then gives its estimator a copy of its own.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from jhmc.model.parameters import Model
from jhmc.model.sample_path import Observed, TruePath
from jhmc.model.statistics import Array, Statistics, ito_i3
from jhmc.model.status import Status
from jhmc.sampling.grid import Grid
from jhmc.sampling.noise import Noise
from jhmc.sampling.paths import Batch
from jhmc.sampling.samplers import OnGrid, Sampler
from jhmc.sampling.streams import Role, stream


class View(NamedTuple):
    """At one horizon, of one series or of many paths' statistics."""

    x: Any  # what the estimator sees
    Y_0: Any
    status: Any
    path: TruePath | None = None  # for a series


class KeptPath(NamedTuple):
    """What `recording.record` keeps of one path for the observers of series."""

    batch: Batch
    number: int  # in the study
    place: int  # in the batch
    noises: dict[Noise, Array]  # those that have been drawn so far


@dataclass(frozen=True)
class Observer(ABC):
    every: float | None = None
    i3: str | None = None
    noise: float | None = None
    noise_every: float | None = None  # where its rows are some of a finer method's noisy rows
    truth: bool = False  # whether the estimator may read the arrays of the true path

    keys: ClassVar[tuple[str, ...]]  # those of the first three above that it takes
    gives: ClassVar[str]  # "statistics" of many paths, or a "series" for each
    estimator: ClassVar[str]  # the default
    sees_prices: ClassVar[bool] = True  # and so the jumps; that takes a grid

    @property
    @abstractmethod
    def recording(self) -> Hashable:
        """Equal for observers that one pass over the paths can serve."""

    @abstractmethod
    def views(self, sampler: Sampler, paths: range, kept: Any) -> Iterator[View]:
        """One for each horizon, of a piece from `recording.record`."""

    def refusal(self, model: Model) -> str | None:
        return None

    @property
    def spacing(self) -> float:
        """`every`, for an observer of series."""
        assert self.every is not None
        return self.every

    @property
    def needs_truth(self) -> bool:
        return self.truth

    def rows(self, T: float) -> int:
        """How many observations an estimator gets of a path."""
        return round(T / self.every) + 1 if self.every else 1

    def noisy(self, log_price: Array, sampler: Sampler, path: int) -> Array:
        """A whole path's log prices, with this observer's noise."""
        return self._noise(sampler, path, {}) + log_price if self.noise else log_price

    def _noise(self, sampler: Sampler, path: int, drawn: dict[Noise, Array]) -> Array:
        """At this observer's rows. `drawn` keeps it for the others that have the same noise."""
        grid = grid_of(sampler)
        every = self.every or grid.dt
        noise = Noise(self.noise or 0.0, self.noise_every or every)
        if noise not in drawn:
            drawn[noise] = noise.of_path(grid, sampler.horizons[-1], path)
        return drawn[noise][:: round(every / noise.every)]


class Brownian(Observer):
    """Y, W and B, as for Table 1. The jumps drop out, by (3.12)."""

    keys: ClassVar[tuple[str, ...]] = ("i3",)
    gives = "statistics"
    estimator = "mle"
    sees_prices = False

    @property
    def recording(self) -> Hashable:
        return type(self), self.noise

    def refusal(self, model: Model) -> str | None:
        if model.feller_ratio >= 1:
            return None
        return (
            f"the MLE needs 2*theta*kappa >= sigma^2, but the Feller ratio is "
            f"{model.feller_ratio:.12g}. The largest valid sigma is "
            f"{(2 * model.theta * model.kappa) ** 0.5!r}, which is `feller_ratio: 1`. Beyond it, "
            "take `observe: data`, whose scheme chi2 is exact at any ratio"
        )

    def views(self, sampler: Sampler, paths: range, kept: Any) -> Iterator[View]:
        (drawn, Y_0), model = kept, sampler.model
        for T, (Y_T, I1, I2, I3, I4, I5) in zip(sampler.horizons, drawn, strict=True):
            if self.i3 == "ito":
                I3 = ito_i3(model.sigma, Y_0, Y_T, I2)
            s = Statistics(T, Y_T, I1, I2, I3, I4, I5, Y_0 if model.stationary else None)
            status = np.zeros(len(paths), np.uint8)
            status[~(np.isfinite(Y_T + I1 + I2 + I3 + I4 + I5) & (s.D > 0))] = Status.NOT_FINITE
            if isinstance(sampler, OnGrid):
                status[~(Y_T > 0) | np.isinf(I2)] = Status.NONPOSITIVE_Y
            yield View(s, Y_0, status)


class Prices(Brownian):
    """Y, the prices and the true jumps, at every step of the grid, as for Figure 3."""

    keys = ("i3", "noise")
    sees_prices = True


class Data(Observer):
    """Y and the log price, at times `every` apart."""

    keys: ClassVar[tuple[str, ...]] = ("every", "noise")
    gives = "series"
    estimator = "likelihood"

    @property
    def recording(self) -> Hashable:
        return Data

    def views(self, sampler: Sampler, paths: range, kept: KeptPath) -> Iterator[View]:
        batch, p, every = kept.batch, kept.place, self.spacing
        stride, Y = round(every / batch.every), batch.variance[p]
        for h, T in enumerate(sampler.horizons):
            rows = slice(0, round(T / batch.every) + 1, stride)
            totals = batch.integrated_variance.item(h, p), batch.jump_count.item(h, p)
            path = TruePath(every, T, *totals, partial(batch.copy, p, rows))
            if Y.item(rows.stop - 1) >= 0:
                yield View(self._see(sampler, kept, rows, path), Y.item(0), Status.OK, path)
            else:  # once a scheme has taken Y below 0, all that follows is NaN
                yield View(None, Y.item(0), Status.NONPOSITIVE_Y, path)

    def _see(self, sampler: Sampler, kept: KeptPath, rows: slice, path: TruePath) -> Any:
        log_price = kept.batch.log_price[kept.place, rows]
        if self.noise:
            noise = self._noise(sampler, kept.number, kept.noises)
            log_price = noise[: len(log_price)] + log_price
        else:
            log_price = log_price.copy()
        return Observed(log_price, self._variance(kept.batch.variance[kept.place, rows]), path.dt)

    def _variance(self, Y: Array) -> Array | None:
        return Y.copy()


class PriceOnly(Data):
    """The log price alone."""

    def _variance(self, Y: Array) -> None:
        return None


@dataclass(frozen=True)
class UsersObserver(Data):
    """Whatever a user's function makes of the true path. A stored run is read without it."""

    function: Callable[[TruePath, np.random.Generator], Any] | None = None

    keys = ("every",)

    @property
    def needs_truth(self) -> bool:
        return True

    def _see(self, sampler: Sampler, kept: KeptPath, rows: slice, path: TruePath) -> Any:
        assert self.function is not None
        # The function may change its copy of the path. Each horizon starts its stream afresh, so
        # that what it gives at a longer one can extend what it gave at a shorter one.
        return self.function(copy(path), stream(sampler.seed, Role.OBSERVER, kept.number))


OBSERVERS: dict[str, type[Observer]] = {
    "brownian": Brownian,
    "prices": Prices,
    "data": Data,
    "price_only": PriceOnly,
}


def grid_of(sampler: Sampler) -> Grid:
    assert isinstance(sampler, OnGrid)  # a config that sees prices without a grid is refused
    return sampler.grid
