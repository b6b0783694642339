"""Where estimators come from. A config names one, and never says where to find it.

A built-in one is a folder here whose `estimator.py` defines its name in capitals. A user's comes
from `@jhmc.estimator`, in a plug-in file, an installed package, a script or a notebook.
"""

import os
import sys
import sysconfig
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, overload

from jhmc.errors import InputError, unknown
from jhmc.estimators.contract import Caveat, Estimator, Setup
from jhmc.estimators.observer import ObserverFunction
from jhmc.model.jumps import LAWS
from jhmc.sampling.observers import OBSERVERS

Function = Callable[..., Any]
Truths = Mapping[str, Callable[..., float | None]]

_USERS: dict[str, Estimator] = {}
_USERS_OBSERVERS: dict[str, ObserverFunction] = {}


@cache
def built_in_names() -> tuple[str, ...]:
    definitions = Path(__file__).parent.glob("*/estimator.py")
    return tuple(sorted(file.parent.name for file in definitions))


def built_in(name: str) -> Estimator:
    return getattr(import_module(f"jhmc.estimators.{name}.estimator"), name.upper())


def caveats(estimator_name: str, setup: Setup) -> Iterable[Caveat]:
    """Only a built-in estimator has any, so this imports no code of a user's."""
    return built_in(estimator_name).caveats(setup) if estimator_name in built_in_names() else ()


def is_built_in(thing: Any) -> bool:
    """Of a function or a class."""
    return str(getattr(thing, "__module__", "")).startswith("jhmc.")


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

        @jhmc.estimator(truths={"half_life": lambda model: np.log(2) / model.kappa})
        def least_squares(x, known, skip=0):
            ...
            return {"kappa": kappa, "half_life": np.log(2) / kappa}

    With `observe: data` or `price_only`, `x` is one path: `log_price`, `variance` (or None) and
    `dt`. With `brownian` or `prices`, it is the `Statistics` of many paths, and the values are
    arrays. `known` has `sigma`, `rho` and `y0`. Further keywords are the method's `options`,
    except that one named `rng` gets a numpy generator keyed to the path.

    A value is a number or a `jhmc.Estimate`; None withholds it. An exception or a NaN fails that
    path, which is counted with its reason.

    Args:
        truths: For an output's name, a function of the model (and of `jumps`, if it has such a
            parameter) that gives its true value. The model's own names have theirs already.
        labels: For an output's name, its symbol in tables and figures, such as r"t_{1/2}".
    """

    def register(function: Function) -> Estimator:
        made = replace(as_estimator(function), truths=truths or {}, labels=labels or {})
        _USERS[made.name] = made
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
    return Estimator(name, function)


def observer(function: Function, /) -> ObserverFunction:
    """Make a function an observer that a method's `observe` can name. It stays callable."""
    made = as_observer(function)
    _USERS_OBSERVERS[made.name] = made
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
    if name in _USERS_OBSERVERS:
        return _USERS_OBSERVERS[name]
    if installed := _installed("jhmc.observers", name):
        return replace(as_observer(installed), name=name)
    message = unknown("observer", name, [*OBSERVERS, *_USERS_OBSERVERS])
    raise LookupError(f"{message} (to load your own, add --plugin FILE)")


def find(name: str) -> Estimator:
    """Raises LookupError if nothing has loaded an estimator of that name."""
    if name in built_in_names():
        return built_in(name)
    if name in _USERS:
        return _USERS[name]
    if installed := _installed("jhmc.estimators", name):
        return replace(as_estimator(installed), name=name)
    message = unknown("estimator", name, [*built_in_names(), *_USERS])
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


def load_plugin(file: str | os.PathLike[str]) -> ModuleType:
    """Run a Python file that defines estimators or jump laws, as `--plugin FILE` does.

    It may import the files beside it. Workers get its code with their work, and need no copy.
    """
    path = Path(file).absolute()
    if not path.is_file():
        raise InputError(f"--plugin {file}: no such file")
    module = ModuleType(f"jhmc_plugin_{path.stem.replace('.', '_')}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # last, so that a random.py there hides nothing
    try:
        # Not imported: cached bytecode can outlive an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"--plugin {file}: {summary(error)}") from from_users_frame(error)
    return module


def send_by_value(thing: Any) -> None:
    """Have workers get a user's module with their work, unless it is an installed package."""
    import cloudpickle

    module = sys.modules.get(getattr(thing, "__module__", ""))
    file = getattr(module, "__file__", None)
    if not file or is_built_in(thing):
        return
    libraries = (sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    if not any(map(Path(file).is_relative_to, libraries)):
        cloudpickle.register_pickle_by_value(module)


def summary(error: BaseException) -> str:
    text = " ".join(str(error).split())
    return f"{type(error).__name__}{': ' * bool(text)}{text}"[:200]


def from_users_frame(error: BaseException) -> BaseException:
    """Without the frame of jhmc's that caught it."""
    return error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
