"""A user's observer: a function from the true path to what an estimator sees of it."""

import math
from collections.abc import Callable, Mapping
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.contract import RNG, parameters
from jhmc.estimators.outputs import describe
from jhmc.model.sample_path import Observed, TruePath
from jhmc.model.statistics import Array
from jhmc.plugins.code import UsersCode, from_users_frame

_ROUNDING = 1e-9  # relative, in a time


class NotObserved(NamedTuple):
    """In place of an `Observed`, for a path that the observer failed on."""

    reason: str
    error: BaseException | None = None  # if it raised one


@dataclass(frozen=True, eq=False)
class ObserverFunction:
    """What `@jhmc.observer` makes of a function. It can be called as the function can."""

    name: str
    function: Callable[..., Any]

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.function(*arguments, **options)

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        return self.function

    @cached_property
    def code(self) -> UsersCode:
        return UsersCode(f"the observer {self.name}", [self.function])

    def bound(self, options: Mapping[str, Any] | None) -> "BoundObserver":
        return BoundObserver(self, dict(options or {}), RNG in parameters(self.function))


@dataclass(frozen=True, eq=False)
class BoundObserver:
    """An observer with a method's options, as `sampling/observers.py` calls it."""

    observer: ObserverFunction
    options: dict[str, Any]
    takes_rng: bool

    def __call__(self, path: TruePath, rng: np.random.Generator) -> Observed | NotObserved:
        name = self.observer.name
        keywords = deepcopy(self.options) | ({RNG: rng} if self.takes_rng else {})
        seed: Any = rng.bit_generator.seed_seq  # the study's seed, with a role and the path
        # It gets a copy, since it may change the arrays that a truth is then taken from.
        observe = partial(self.observer.function, copy(path), **keywords)
        try:
            result = self.observer.code.call((seed.entropy, *seed.spawn_key), observe)
        except MemoryError:  # no fault of the path's, so it must not be stored
            raise
        except (Exception, SystemExit) as error:
            return NotObserved(f"observer {name}", from_users_frame(error))
        try:
            x = _checked(result, path.T)
        except ValueError as fault:
            raise InputError(f"observer {name} returned {fault}") from None
        for field, values in (("log_price", x.log_price), ("variance", x.variance)):
            if values is not None and not np.isfinite(values).all():
                return NotObserved(f"observer {name} gave a {field} that is not finite")
        return x


def _checked(x: Any, T: float) -> Observed:
    """With arrays of floats that are its own. Raises ValueError with what was wrong."""
    if not isinstance(x, Observed):
        raise ValueError(f"{describe(x)}; expected jhmc.Observed(log_price, variance, dt)")
    log_price = _rows(x.log_price, "log_price")
    n = log_price.size
    variance = None if x.variance is None else _rows(x.variance, "variance", n)
    times = None if x.times is None else _rows(x.times, "times", n)
    if not (isinstance(x.dt, Real) and 0 < float(x.dt) < math.inf):
        raise ValueError(f"{describe(x.dt)} for dt; expected the time between rows, as path.dt")
    if times is None:
        if n != (expected := math.floor(T / x.dt * (1 + _ROUNDING)) + 1):
            raise ValueError(
                f"{n:,} rows, but dt = {x.dt:.6g} has {expected:,} from 0 to T = {T:.6g}; give "
                "the rows' own dt, or their `times`"
            )
    elif n and not (
        times[0] >= 0 and times[-1] <= T * (1 + _ROUNDING) and (np.diff(times) >= 0).all()
    ):
        raise ValueError(f"`times` that are not in ascending order from 0 to T = {T:.6g}")
    return Observed(log_price, variance, float(x.dt), times)


def _rows(values: Any, field: str, n: int | None = None) -> Array:
    array = np.asarray(values, object) if np.ma.is_masked(values) else np.asarray(values)
    if array.dtype.kind in "fiu" and array.ndim == 1 and n in (None, array.size):
        return array.astype(float)
    rows = "each row" if n is None else f"each of the {n:,} rows of log_price"
    raise ValueError(f"{describe(values)} for {field}; expected an array with a number for {rows}")
