"""What an estimator sees of a path. To add an observer, subclass one here and list it below.

`recording.record` draws the paths once for all the observers whose `recording` is equal. Each
observer's `views` then gives its estimator a copy of its own.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from jhmc.model.parameters import Model
from jhmc.model.sample_path import Observed, TruePath
from jhmc.model.statistics import Array, Statistics, ito_i3
from jhmc.model.status import Status
from jhmc.sampling.grid import Grid, Tick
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

    def __iter__(self) -> Iterator[Any]:
        return iter((self.x, self.Y_0, self.status))


class KeptPath(NamedTuple):
    """What `recording.record` keeps of one path for the observers of series."""

    batch: Batch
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

    def record(self, sampler: Sampler, paths: range, tick: Tick) -> Iterator[tuple[range, Any]]:
        from jhmc.sampling.recording import record

        return record(sampler, paths, [self], tick)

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
        if not self.noise:
            return log_price
        grid, T = grid_of(sampler), sampler.horizons[-1]
        every = self.every or grid.dt
        noise = Noise(self.noise, self.noise_every or every)
        return noise.of_path(grid, T, path)[:: round(every / noise.every)] + log_price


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
        (batch, p, _), every = kept, self.spacing
        stride = round(every / batch.every)
        log_price, Y = batch.log_price[p, ::stride], batch.variance[p, ::stride]
        jumps, leaps = (self._within_steps(kept, name) for name in ("jumps", "variance_jumps"))
        noise = self._noise(sampler, paths.start, kept.noises) if self.noise else None
        for h, T in enumerate(sampler.horizons):
            n = self.rows(T)
            totals = float(batch.integrated_variance[h, p]), int(batch.jump_count[h, p])
            truth = log_price[:n], Y[:n], jumps[: n - 1], leaps[: n - 1], every, T, *totals
            if Y[n - 1] >= 0:
                x, status = self._see(truth, noise, sampler.seed, paths.start), Status.OK
            else:  # once a scheme has taken Y below 0, all that follows is NaN
                x, status = None, Status.NONPOSITIVE_Y
            yield View(x, float(Y[0]), status, TruePath(*truth))

    def _see(self, truth: tuple[Any, ...], noise: Array | None, seed: int, path: int) -> Any:
        """`truth` has the arguments of a `TruePath`."""
        log_price, Y, *_ = truth
        log_price = log_price.copy() if noise is None else noise[: len(log_price)] + log_price
        return Observed(log_price, self._variance(Y), self.spacing)

    def _variance(self, Y: Array) -> Array | None:
        return Y.copy()

    def _noise(self, sampler: Sampler, path: int, drawn: dict[Noise, Array]) -> Array:
        noise = Noise(self.noise or 0.0, self.noise_every or self.spacing)
        if noise not in drawn:
            drawn[noise] = noise.of_path(grid_of(sampler), sampler.horizons[-1], path)
        return drawn[noise][:: round(self.spacing / noise.every)]

    def _within_steps(self, kept: KeptPath, name: str) -> Array:
        """A series that is a sum between rows, at this observer's rows."""
        if not self.needs_truth:
            return _UNREAD
        stride = round(self.spacing / kept.batch.every)
        if name not in kept.batch.series:  # the model has no such jumps
            return np.broadcast_to(0.0, kept.batch.variance.shape[1] // stride)
        sums = kept.batch.series[name][kept.place]
        return sums if stride == 1 else sums.reshape(-1, stride).sum(axis=1)


_UNREAD = np.empty(0)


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

    def _see(self, truth: tuple[Any, ...], noise: Array | None, seed: int, path: int) -> Any:
        assert self.function is not None
        # Each horizon starts the stream afresh, so that a longer one can extend a shorter one.
        return self.function(TruePath(*truth), stream(seed, Role.OBSERVER, path))


OBSERVERS: dict[str, type[Observer]] = {
    "brownian": Brownian,
    "prices": Prices,
    "data": Data,
    "price_only": PriceOnly,
}


def grid_of(sampler: Sampler) -> Grid:
    assert isinstance(sampler, OnGrid)  # a config that sees prices without a grid is refused
    return sampler.grid
