"""What an estimator sees of a path. To add an observer, subclass one here and list it below.

An observer works in two stages. `record` keeps what it needs as the paths are drawn, and is done
once for all the methods whose `recording` is equal. `views` then gives each its own copy.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from jhmc.model.parameters import Model
from jhmc.model.sample_path import Observed
from jhmc.model.statistics import Array, Statistics, ito_i3
from jhmc.model.status import Status
from jhmc.sampling import integrals
from jhmc.sampling.paths import observe
from jhmc.sampling.samplers import OnGrid, Sampler
from jhmc.sampling.streams import Role, batches, stream
from jhmc.sampling.walk import Grid, Tick

Recorded = tuple[range, Any]  # some paths, and what was kept of them
View = tuple[Any, Any, Any]  # at one horizon: x, the Y_0 of its paths, and their `Status`

_TOGETHER = 4000  # paths of statistics in a view; with fewer, numpy's own overhead shows


@dataclass(frozen=True)
class Observer(ABC):
    every: float | None = None
    i3: str | None = None
    noise: float | None = None

    keys: ClassVar[tuple[str, ...]]  # those of the three above that it takes
    gives: ClassVar[str]  # "statistics" of many paths, or a "series" for each
    estimator: ClassVar[str]  # the default
    sees_prices: ClassVar[bool] = True  # and so the jumps; that takes a grid

    @property
    @abstractmethod
    def recording(self) -> Hashable: ...

    @abstractmethod
    def record(self, sampler: Sampler, paths: range, tick: Tick) -> Iterator[Recorded]:
        """Pieces that cover `paths`, in order. They may reach beyond it, to whole blocks."""

    @abstractmethod
    def views(self, sampler: Sampler, paths: range, kept: Any) -> Iterator[View]:
        """One for each horizon."""

    def refusal(self, model: Model) -> str | None:
        return None

    def rows(self, T: float) -> int:
        """How many observations an estimator gets of a path."""
        return round(T / self.every) + 1 if self.every else 1

    def noisy(self, log_price: Array, sampler: Sampler, path: int) -> Array:
        if not self.noise:
            return log_price
        return (
            stream(sampler.seed, Role.NOISE, path).normal(0, self.noise, log_price.size) + log_price
        )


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

    def record(self, sampler: Sampler, paths: range, tick: Tick) -> Iterator[Recorded]:
        block = sampler.block
        for blocks, _ in batches(paths, block, max(sampler.batch, _TOGETHER)):
            covered = range(blocks.start * block, blocks.stop * block)
            drawn = [
                self._integrals(sampler, some, tick)
                for some, _ in batches(covered, block, sampler.batch)
            ]
            yield covered, (np.concatenate(drawn, axis=-1), sampler.starts(blocks))

    def _integrals(self, sampler: Sampler, blocks: range, tick: Tick) -> Array:
        return sampler.integrals(blocks, tick)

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
            yield s, Y_0, status


class Prices(Brownian):
    """Y, the prices and the true jumps, at every step of the grid, as for Figure 3."""

    keys = ("i3", "noise")
    sees_prices = True

    def _integrals(self, sampler: Sampler, blocks: range, tick: Tick) -> Array:
        grid, horizons = grid_of(sampler), sampler.horizons
        drawn = integrals.from_prices(grid, horizons, blocks, tick)
        if not self.noise:
            return drawn
        # Noise is keyed to its path, so I4 and I5 are summed again, one whole path at a time.
        paths = range(blocks.start * sampler.block, blocks.stop * sampler.block)
        ends = [grid.steps(T) - 1 for T in horizons]
        whole = observe(grid, horizons[-1], grid.dt, paths, ("Y", "log_S", "L"), tick)
        for p, seen in enumerate(whole):
            log_price = self.noisy(seen["log_S"], sampler, paths[p])
            gains = np.expm1(np.diff(log_price)) - np.diff(seen["L"])
            drawn[:, 4, p] = gains.cumsum()[ends]
            drawn[:, 5, p] = (gains / seen["Y"][:-1]).cumsum()[ends]
        return drawn


class Data(Observer):
    """Y and the log price, at times `every` apart."""

    keys = ("every", "noise")
    gives = "series"
    estimator = "likelihood"

    @property
    def recording(self) -> Hashable:
        return Data, self.every

    def record(self, sampler: Sampler, paths: range, tick: Tick) -> Iterator[Recorded]:
        assert self.every is not None
        drawn = observe(
            grid_of(sampler), sampler.horizons[-1], self.every, paths, ("Y", "log_S"), tick
        )
        for path, seen in zip(paths, drawn, strict=True):
            yield range(path, path + 1), (seen["log_S"], seen["Y"])

    def views(self, sampler: Sampler, paths: range, kept: Any) -> Iterator[View]:
        assert self.every is not None
        log_price, Y = self.noisy(kept[0], sampler, paths.start), kept[1]
        for T in sampler.horizons:
            n = self.rows(T)
            # Once a scheme has taken Y below 0, all that follows is NaN.
            status = Status.OK if Y[n - 1] >= 0 else Status.NONPOSITIVE_Y
            x = Observed(log_price[:n].copy(), self._variance(Y[:n]), self.every)
            yield x, float(Y[0]), status

    def _variance(self, Y: Array) -> Array | None:
        return Y.copy()


class PriceOnly(Data):
    """The log price alone."""

    def _variance(self, Y: Array) -> None:
        return None


OBSERVERS: dict[str, type[Observer]] = {
    "brownian": Brownian,
    "prices": Prices,
    "data": Data,
    "price_only": PriceOnly,
}


def grid_of(sampler: Sampler) -> Grid:
    assert isinstance(sampler, OnGrid)  # a config that sees prices without a grid is refused
    return sampler.grid
