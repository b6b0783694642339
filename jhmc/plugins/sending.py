"""Pickling work so that a worker needs no copy of the user's files."""

import functools
import io
import sys
import uuid
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from jhmc.plugins.generators import GLOBAL_GENERATORS
from jhmc.plugins.origin import is_users
from jhmc.plugins.reach import Reach

_CACHED = type(functools.cache(int))
_MOST_CACHES = 256  # that a worker keeps from one task to the next
_OF_THE_IMPORT = {"__builtins__", "__loader__", "__spec__", "__cached__", "__warningregistry__"}

CacheKey = tuple[str, int] | None

_caches: dict[CacheKey, Any] = {}


class Sender:
    """For one study. Each task is a copy of its own, but for what `functools.cache` holds."""

    def __init__(self) -> None:
        study = uuid.uuid4().hex
        self._cache_key = functools.cache(functools.partial(_cache_key, study))

    def dumps(self, task: Any) -> bytes:
        file = io.BytesIO()
        _Pickler(file, self._cache_key).dump(task)
        return file.getvalue()


def _cache_key(study: str, cached: Any) -> CacheKey:
    """None if it reaches a generator: an earlier task's copy of that would not be seeded."""
    return None if Reach([cached]).generators else (study, id(cached))


class _Recipe:
    """Unpickles as `function(*arguments)`, which is called once however often it is named."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self.function, self.arguments = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, cache_key: Callable[[Any], CacheKey]) -> None:
        super().__init__(file)
        self._cache_key = cache_key
        self._blanks: dict[int, _Recipe] = {}

    def reducer_override(self, thing: Any) -> Any:
        for number, shared in enumerate(GLOBAL_GENERATORS):
            if thing is shared:  # a copy would repeat its draws in every task
                return _global_generator, (number,)
        if isinstance(thing, _CACHED) and not _is_librarys(thing):
            return _cached, (self._cache_key(thing), thing.__wrapped__, thing.cache_parameters())
        if isinstance(thing, functools.cached_property):  # it holds a lock before Python 3.12
            return functools.cached_property, (thing.func,), {"attrname": thing.attrname}
        if isinstance(thing, ModuleType) and _is_sent(thing):
            names = {k: v for k, v in vars(thing).items() if k not in _OF_THE_IMPORT}
            return _itself, (self._blank(vars(thing)),), names, None, None, _fill
        if isinstance(thing, FunctionType | type):
            if _is_sent(module := sys.modules.get(thing.__module__)):
                cloudpickle.register_pickle_by_value(module)
            if isinstance(thing, FunctionType) and is_users(thing.__globals__):
                self._blank(thing.__globals__)
        recipe = super().reducer_override(thing)
        if isinstance(thing, type) and recipe is not NotImplemented and len(recipe) > 2:
            # Given this id, cloudpickle would refill the class that another task is running.
            make, (*arguments, _tracking_id, extra), *state = recipe
            return make, (*arguments, None, extra), *state
        return recipe

    def _blank(self, namespace: dict[str, Any]) -> _Recipe:
        """An empty module, whose names are also its functions' globals, as they are here."""
        if id(namespace) not in self._blanks:
            about = {k: namespace[k] for k in ("__package__", "__file__") if k in namespace}
            blank = _Recipe(_new_module, namespace.get("__name__") or "__main__", about)
            self._blanks[id(namespace)] = blank
            self.globals_ref[id(namespace)] = _Recipe(vars, blank)
        return self._blanks[id(namespace)]


def _is_librarys(cached: Any) -> bool:
    """Whether a library has it under its own name, so that a worker has it too."""
    module = sys.modules.get(cached.__module__)
    return bool(module and not _is_sent(module) and vars(module).get(cached.__name__) is cached)


def _is_sent(module: ModuleType | None) -> bool:
    """Of the user's modules, only one that is compiled must be on the worker already."""
    if module is None:
        return False
    file = getattr(module, "__file__", None) or ".py"
    return is_users(vars(module)) and not file.endswith((".so", ".pyd"))


def _global_generator(number: int) -> Any:
    return GLOBAL_GENERATORS[number]


def _cached(key: CacheKey, function: Any, parameters: dict[str, Any]) -> Any:
    fresh = functools.lru_cache(**parameters)(function)
    if len(_caches) >= _MOST_CACHES:
        _caches.clear()
    return _caches.setdefault(key, fresh) if key else fresh


def _new_module(name: str, about: dict[str, Any]) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(about)
    return module


def _itself(module: ModuleType) -> ModuleType:
    return module


def _fill(module: ModuleType, names: dict[str, Any]) -> None:
    vars(module).update(names)
