"""The two ways to draw paths: on a time grid, or in continuous time."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import ClassVar, Self

from jhmc import compiling
from jhmc.model.parameters import Model
from jhmc.model.statistics import Array
from jhmc.sampling import integrals
from jhmc.sampling.cost import nanoseconds
from jhmc.sampling.grid import Engine, Grid, Tick
from jhmc.sampling.gridfree import sampler as gridfree
from jhmc.sampling.gridfree.steps import choose_steps
from jhmc.sampling.loops import terms
from jhmc.sampling.martingales import Columns
from jhmc.sampling.streams import Role, starts, stream
from jhmc.sampling.walk import BATCH

_NUMPY_STEP = 8e-6  # seconds of numpy's own overhead in a step, however few the paths


@dataclass(frozen=True)
class Sampler(ABC):
    """All that decides the paths. Equal samplers draw the same ones."""

    model: Model
    horizons: tuple[float, ...]
    seed: int

    block: ClassVar[int]  # paths that share their random streams, and so are drawn together

    @property
    @abstractmethod
    def steps(self) -> int:
        """In a path."""

    @abstractmethod
    def integrals(self, blocks: range, tick: Tick, controls: Columns | None = None) -> Array:
        """Y_T and I1 to I5, from W and B, with the shape (horizons, 6, paths).

        A dict given as `controls` receives the paths' control variates.
        """

    @abstractmethod
    def seconds(self, prices: bool, controls: bool = False) -> float:
        """A rough guess at the time of one path."""

    @property
    def entry_seconds(self) -> float:
        """What a draw costs however few its paths."""
        return self.block * self.seconds(prices=False)

    @property
    def batch(self) -> int:
        """The paths that it is best to draw at a time."""
        return self.block

    @property
    def engine(self) -> Engine:
        return "numpy"

    @property
    def holds_gil(self) -> bool:
        """Whether threads would only take turns at it."""
        return False

    def using(self, engine: Engine) -> Self:
        """The same paths, from that loop."""
        return self

    def usable(self) -> Self:
        """With the numpy loop where numba is absent, as on some Dask workers, or is broken."""
        return self.using("numpy") if self.engine == "numba" and not compiling.available() else self

    def ready(self) -> Self:
        """With its set-up done, so that workers need not each repeat it."""
        return self

    def starts(self, blocks: range) -> Array | float:
        return starts(self.model, self.seed, blocks, self.block)


@dataclass(frozen=True)
class OnGrid(Sampler):
    grid: Grid

    block = terms.BLOCK

    @property
    def steps(self) -> int:
        return self.grid.steps(self.horizons[-1])

    def integrals(self, blocks: range, tick: Tick, controls: Columns | None = None) -> Array:
        return integrals.from_brownian(self.grid, self.horizons, blocks, tick, controls)

    def seconds(self, prices: bool, controls: bool = False) -> float:
        return 1e-9 * nanoseconds(self.grid, prices, controls) * self.steps

    @property
    def entry_seconds(self) -> float:
        return super().entry_seconds + _NUMPY_STEP * self.steps * self.holds_gil

    @property
    def batch(self) -> int:
        return BATCH[self.engine]

    @property
    def engine(self) -> Engine:
        return self.grid.engine

    @property
    def holds_gil(self) -> bool:
        return self.engine == "numpy"

    def using(self, engine: Engine) -> Self:
        return replace(self, grid=replace(self.grid, engine=engine))


# Cells that differ only in their seed or their grid come one after another, and share tables.
_tables = lru_cache(maxsize=2)(gridfree.GridFree)


@dataclass(frozen=True)
class Continuous(Sampler):
    """`scheme: gridfree`."""

    asked_steps: int | None = None
    tables: gridfree.GridFree | None = None

    block = gridfree.BLOCK

    @cached_property
    def steps(self) -> int:
        return sum(choose_steps(self.model, self.horizons, self.asked_steps))

    def ready(self) -> Self:
        if self.tables:
            return self
        return replace(self, tables=_tables(self.model, self.horizons, self.asked_steps))

    def integrals(self, blocks: range, tick: Tick, controls: Columns | None = None) -> Array:
        (block,), tables = blocks, self.ready().tables
        assert tables is not None
        Y_0 = self.starts(blocks)
        drawn = tables.draw(stream(self.seed, Role.W, block), Y_0, tick)
        return integrals.from_gridfree(
            drawn, self.model, Y_0, self.horizons, self.seed, block, controls
        )

    def seconds(self, prices: bool, controls: bool = False) -> float:
        return 80e-9 * (self.steps + len(self.horizons) * (2 if controls else 1))
