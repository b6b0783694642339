"""Named parameters, and the unbounded coordinates in which a likelihood is maximised."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from jhmc.estimators.likelihood.records import Index
from jhmc.model.statistics import Array

NUDGE = 2.0**-19  # of a coordinate, for derivatives: balances rounding against curvature
WALL = 200.0  # the curvature of the penalty beyond a coordinate's limits


class Parameters(dict[str, Any]):
    """By name, and as attributes. Each is a number, or a column with a row for each point."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def columns(self) -> "Parameters":
        return Parameters(zip(self, np.array([*self.values()], float)[:, None, None], strict=True))

    def distinct(self, *names: str) -> tuple["Parameters", Index]:
        """Those columns alone, less the rows that repeat the first; and where each row went."""
        table = np.concatenate([self[name] for name in names], axis=1)
        differs = (table != table[0]).any(axis=1)
        places = differs.cumsum() * differs
        differs[0] = True
        return Parameters(zip(names, table[differs].T[..., None], strict=True)), places


def derivatives(nudged: Array) -> Array:
    """By coordinate, from values at the rows of `Space.nudged`."""
    return np.asarray((nudged[1:] - nudged[0]) / NUDGE)


class Coordinate(NamedTuple):
    """A parameter as unit·link(x). x has a normal prior about 0, and stays within limits."""

    name: str
    link: Literal["exp", "tanh", "plain"]
    unit: float = 1.0
    spread: float = 5.0  # the prior's sd; this one only keeps a flat likelihood's maximum finite
    low: float = -10.0
    high: float = 10.0
    start: float = 0.0
    may_be_zero: bool = False  # it may be held at 0, though its link does not reach that
    needs: str = ""  # another parameter: where that is held at 0, this one means nothing

    def value(self, x: Any) -> Any:
        if self.link == "plain":
            return self.unit * x
        return self.unit * (np.exp(x) if self.link == "exp" else np.tanh(x))

    def position(self, value: float) -> float:
        """The x that gives this value."""
        ratio = value / self.unit
        if self.link == "plain":
            return ratio
        return float(np.log(ratio) if self.link == "exp" else np.arctanh(ratio))

    def slope(self, x: float) -> float:
        if self.link == "plain":
            return self.unit
        return self.unit * (math.exp(x) if self.link == "exp" else math.cosh(x) ** -2)


class Space:
    """The coordinates that are free, in order, and the values of those that are held.

    `cost` is a penalty on several parameters together, beyond each one's prior.
    """

    def __init__(
        self,
        coordinates: Iterable[Coordinate],
        held: Mapping[str, float] | None = None,
        cost: Callable[[Parameters], Any] = lambda p: 0.0,
    ) -> None:
        held = held or {}
        used = [c for c in coordinates if held.get(c.needs) != 0]
        self.held = {c.name: float(held[c.name]) for c in used if c.name in held}
        self.coordinates, self.cost = [c for c in used if c.name not in held], cost
        self.names = [c.name for c in self.coordinates]
        columns = np.array([(c.spread, c.low, c.high, c.start) for c in self.coordinates])
        self.spread, self.low, self.high, self.start = columns.reshape(-1, 4).T
        self._nudges = NUDGE * np.eye(len(self.names), len(self.names) + 1, 1)

    def at(self, x: Array) -> Parameters:
        pairs = zip(self.coordinates, x, strict=True)
        return Parameters({c.name: c.value(each) for c, each in pairs} | self.held)

    def nudged(self, x: Array) -> Parameters:
        """Columns, whose row 0 is x itself and whose row k + 1 has coordinate k nudged."""
        held = {name: np.full((len(x) + 1, 1), value) for name, value in self.held.items()}
        return Parameters(self.at((x[:, None] + self._nudges)[..., None]) | held)

    def position(self, p: Mapping[str, float]) -> Array:
        """The x of these parameters. One that they lack is at its start."""
        return np.array(
            [c.position(p[c.name]) if c.name in p else c.start for c in self.coordinates]
        )

    def penalty(self, x: Array, p: Parameters | None = None) -> tuple[float, Array]:
        """What is taken from the log likelihood, and its gradient if `p` is `nudged(x)`."""
        pull, beyond = x / self.spread**2, x - x.clip(self.low, self.high)
        value, gradient = float(pull @ x + WALL * beyond @ beyond) / 2, pull + WALL * beyond
        cost = np.ravel(self.cost(self.at(x) if p is None else p))
        if len(cost) > 1:
            gradient += derivatives(cost)
        value += float(cost[0])
        return value, gradient
