"""A user's observer: a function from the true path to what an estimator sees of it."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from jhmc.estimators.contract import RNG, has_parameter


@dataclass(frozen=True, eq=False)
class ObserverFunction:
    """What `@jhmc.observer` makes of a function. It can be called as the function can."""

    name: str
    function: Callable[..., Any]

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.function(*arguments, **options)

    def bound(self, options: Mapping[str, Any] | None) -> "BoundObserver":
        return BoundObserver(self, options or {}, has_parameter(self.function, RNG))


@dataclass(frozen=True, eq=False)
class BoundObserver:
    """An observer with a method's options, as `sampling/observers.py` calls it."""

    observer: ObserverFunction
    options: Mapping[str, Any]
    takes_rng: bool

    def __call__(self, path: Any, rng: np.random.Generator) -> Any:
        keywords = deepcopy(dict(self.options)) | ({RNG: rng} if self.takes_rng else {})
        return self.observer.function(path, **keywords)
