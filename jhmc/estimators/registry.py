"""Where estimators come from. A config names one, and never says where to find it.

A built-in one is a folder here whose `estimator.py` defines its name in capitals. A user's comes
from `@jhmc.estimator`, in a plug-in file, an installed package, a script or a notebook.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, overload

from jhmc.errors import InputError, unknown
from jhmc.estimators.contract import Caveat, Estimator, Setup
from jhmc.estimators.observer import ObserverFunction
from jhmc.estimators.outputs import needs_path
from jhmc.model.jumps import LAWS
from jhmc.plugins.code import summary
from jhmc.sampling.observers import OBSERVERS

Function = Callable[..., Any]
Truths = Mapping[str, Callable[..., float | None]]

USERS_ESTIMATORS: dict[str, Estimator] = {}
USERS_OBSERVERS: dict[str, ObserverFunction] = {}


@cache
def built_in_names() -> tuple[str, ...]:
    definitions = Path(__file__).parent.glob("*/estimator.py")
    return tuple(sorted(file.parent.name for file in definitions))


def built_in(name: str) -> Estimator:
    return getattr(import_module(f"jhmc.estimators.{name}.estimator"), name.upper())


def caveats(estimator_name: str, setup: Setup) -> Iterable[Caveat]:
    """Only a built-in estimator has any, so this imports no code of a user's."""
    return built_in(estimator_name).caveats(setup) if estimator_name in built_in_names() else ()


@overload
def estimator(function: Function, /) -> Estimator: ...
@overload
def estimator(
    *, truths: Truths | None = None, labels: Mapping[str, str] | None = None
) -> Callable[[Function], Estimator]: ...
def estimator(
    function: Function | None = None,
    /,
    *,
    truths: Truths | None = None,
    labels: Mapping[str, str] | None = None,
) -> Any:
    r"""Make a function an estimator that a config can name. It stays callable.

    It is called as `function(x, known, **options)` at each horizon, and returns a dict from its
    outputs' names to their values. A value is a number, a `jhmc.Estimate` or a `jhmc.Test`, and
    None withholds it. An exception or a NaN fails that path, which is counted with its reason.

    With `observe: data`, `price_only` or an observer of your own, `x` is one path, as a
    `jhmc.Observed`. With `brownian` or `prices`, it is the `jhmc.Statistics` of many paths, and
    each value is an array. `known` has `sigma`, `rho` and `y0`.

    Further keywords are the method's `options`, but for two that jhmc fills. `rng` gets a numpy
    generator keyed to the path. `path` gets the `jhmc.TruePath`, which makes the estimator an
    oracle, and flags its entries.

    Args:
        function: The estimator, where the decorator has no arguments.
        truths: For an output's name, a function that gives its true value. It takes the model, or
            any of `model`, `jumps` and `path` by naming them. An output that is named as a
            parameter of the model has its truth already.
        labels: For an output's name, its symbol in tables and figures, such as r"t_{1/2}".

    Returns:
        The estimator or, without `function`, a decorator that makes it.

    Raises:
        InputError: If the function has the name of a built-in estimator.

    Example:
        >>> import numpy as np
        >>> @jhmc.estimator(truths={"iv": lambda path: path.integrated_variance})
        ... def realised(x, known):
        ...     return {"iv": np.sum(np.diff(x.log_price) ** 2)}
        >>> method = {"observe": "price_only", "every": "1/252", "estimator": "realised"}
        >>> study = {
        ...     "model": {"theta": 0.04, "kappa": 4, "mu": 0.08, "sigma": 0.4, "rho": -0.7},
        ...     "horizons": 1,
        ...     "paths": 100,
        ...     "methods": {"daily": method},
        ... }
        >>> jhmc.simulate(study).sample().estimates["iv"].shape
        (100,)
    """
    for keyword, mapping in (("truths", truths), ("labels", labels)):
        if not isinstance(mapping, Mapping | None):
            raise InputError(f"@jhmc.estimator takes {keyword} as a dict, by each output's name")

    def register(function: Function) -> Estimator:
        made = replace(as_estimator(function), truths=truths or {}, labels=labels or {})
        made = _with_needs(made)
        USERS_ESTIMATORS[made.name] = made
        return made

    return register if function is None else register(function)


def as_estimator(function: Function) -> Estimator:
    if isinstance(function, Estimator):
        return function
    if not callable(function):
        raise InputError("@jhmc.estimator takes a function, and its truths as truths={...}")
    name = _name_of(function)
    if name in built_in_names():
        raise InputError(f"{name} is a built-in estimator's name; call your function otherwise")
    return _with_needs(Estimator(name, function))


def _with_needs(estimator: Estimator) -> Estimator:
    """Only an observer of series keeps the true path."""
    return replace(estimator, sees="series" if needs_path(estimator) else None)


def observer(function: Function, /) -> ObserverFunction:
    """Make a function an observer that a method's `observe` can name. It stays callable.

    It is called as `function(path, **observer_options)` at each horizon, where `path` is a
    `jhmc.TruePath` at the method's rows. It returns the `jhmc.Observed` that the estimator then
    gets. A parameter named `rng` gets a numpy generator keyed to the path. An exception, or a value
    that is not finite, fails that path.

    Args:
        function: The observer.

    Returns:
        The observer, under the function's name.

    Raises:
        InputError: If the function has the name of a built-in observer.

    Example:
        A method then says `observe: cents`, and perhaps `observer_options: {tick: 0.05}`.

        >>> import numpy as np
        >>> @jhmc.observer
        ... def cents(path, tick=0.01):
        ...     price = tick * np.round(np.exp(path.log_price) / tick)
        ...     return jhmc.Observed(np.log(price), None, path.dt)
    """
    made = as_observer(function)
    USERS_OBSERVERS[made.name] = made
    return made


def as_observer(function: Function) -> ObserverFunction:
    if isinstance(function, ObserverFunction):
        return function
    if not callable(function):
        raise InputError("@jhmc.observer takes a function, from `path` to a jhmc.Observed")
    name = _name_of(function)
    if name in OBSERVERS:
        raise InputError(f"{name} is a built-in observer's name; call your function otherwise")
    return ObserverFunction(name, function)


def _name_of(function: Function) -> str:
    named = getattr(function, "func", function)  # as a functools.partial has
    return getattr(named, "__name__", type(named).__name__).strip("<>")


def find_observer(name: str) -> ObserverFunction:
    """A user's. Raises LookupError if nothing has loaded one of that name."""
    if name in USERS_OBSERVERS:
        return replace(USERS_OBSERVERS[name])  # a copy, as in `find`
    if installed := _installed("jhmc.observers", name):
        return replace(as_observer(installed), name=name)
    message = unknown("observer", name, [*OBSERVERS, *USERS_OBSERVERS])
    raise LookupError(f"{message} (to load your own, add --plugin FILE)")


def find(name: str) -> Estimator:
    """Raises LookupError if nothing has loaded an estimator of that name."""
    if name in built_in_names():
        return built_in(name)
    if name in USERS_ESTIMATORS:
        return replace(USERS_ESTIMATORS[name])  # a copy, whose `code` is read as it is now
    if installed := _installed("jhmc.estimators", name):
        return replace(as_estimator(installed), name=name)
    message = unknown("estimator", name, [*built_in_names(), *USERS_ESTIMATORS])
    raise LookupError(f"{message} (to load your own, add --plugin FILE)")


def find_law(name: str) -> None:
    """Load a jump law of that name from an installed package, if there is no other."""
    if name not in LAWS and (installed := _installed("jhmc.laws", name)):
        LAWS[name] = installed


def _installed(group: str, name: str) -> Any:
    from importlib.metadata import entry_points

    for entry in entry_points(group=group):
        if entry.name == name:
            try:
                return entry.load()
            except Exception as error:
                raise InputError(f"cannot load {entry.value}: {summary(error)}") from error
    return None
