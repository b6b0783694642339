"""All the code and data of the user's that some functions can reach, and one hash of it.

The walk goes from a function to the names that it reads, and from each value to its parts. It
stops at libraries, of which it keeps only the names. Values are taken as they are in memory, so a
notebook is covered as a file is, and so is an array that was read from disk on import.
"""

import builtins
import copyreg
import dataclasses
import hashlib
import inspect
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, MappingView
from contextlib import suppress
from enum import Enum
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec, resolve_name
from itertools import chain, takewhile
from pathlib import Path
from types import FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from jhmc.errors import InputError
from jhmc.plugins import source
from jhmc.plugins.generators import GLOBAL_GENERATORS, is_generator
from jhmc.plugins.origin import is_installed, is_users, package_of, place_of

_SCALARS = {type(None), bool, int, float, complex, str, bytes, range, type(...)}
# With one of these, a function can read any name of its module.
_LOOKUPS = {"builtins.globals", "builtins.eval", "builtins.exec", "sys.modules"}
_OF_THE_MODULE = {"__name__", "__file__", "__doc__", "__package__", "__spec__", "__annotations__"}
# What Python, and a notebook's history, put among a module's names.
_BOOKKEEPING = re.compile(r"__\w+__|_+|_i+|_i?\d+|_[dio]h|In|Out|exit|quit|get_ipython")
# What abc, Enum, NamedTuple and pydantic put in a class. It differs between their versions.
_GENERATED = re.compile(r"_\w*[^_]_|_abc_impl|_make|_replace|_asdict|model_config|model_post_init")
# Their wrappers hold caches, compiled code or labels, and compute what the wrapped function does.
_WRAPPERS = {"functools", "numba", "jhmc"}


class Reach:
    """What one walk from the roots has found.

    Attributes:
        digest: Changes with any edit that could change what the roots compute.
        functions: The user's functions among it.
        compiled: Those of them that numba compiles.
        generators: The user's random generators, in an order that is the same in every process.
        caches: The functions under `functools.cache`.
        libraries: The dotted names that it takes from libraries.
        imported: The user's modules that a function imports only when it is called.
    """

    def __init__(self, roots: Iterable[Any], packages: Iterable[str] = ()) -> None:
        """`packages` count as the user's even though they are installed."""
        self.functions: list[FunctionType] = []
        self.compiled: list[FunctionType] = []
        self.generators: list[Any] = []
        self.caches: list[Any] = []
        self.libraries: set[str] = set()
        self.imported: dict[str, ModuleType] = {}
        self._packages = set(packages)
        # By id: its number, and the thing itself, which keeps the id from being used again.
        self._visited: dict[int, tuple[int, Any]] = {}
        self.digest = self._hash(list(roots))

    def _hash(self, root: Any) -> str:
        hasher, pending = hashlib.sha256(), [root]
        while pending:
            thing = pending.pop()
            if type(thing) in _SCALARS:
                hasher.update(ascii(hex(thing) if type(thing) is int else [thing]).encode())
            elif isinstance(thing, memoryview):
                hasher.update(hashlib.sha256(thing).digest())
            elif id(thing) in self._visited:
                hasher.update(b"(again %d)" % self._visited[id(thing)][0])
            else:
                if type(thing) not in (tuple, frozenset):  # Python shares those as it pleases
                    self._visited[id(thing)] = len(self._visited), thing
                parts = list(self._parts(thing))
                hasher.update(b"(%d parts)" % len(parts))
                pending += reversed(parts)
        return hasher.hexdigest()[:16]

    def _parts(self, thing: Any) -> Iterable[Any]:
        kind = type(thing)
        if kind in (tuple, list):
            return kind.__name__, *thing
        if kind in (dict, MappingProxyType):
            return "dict", *chain.from_iterable(p for p in thing.items() if not _is_doc(p[0]))
        if kind in (set, frozenset):
            return "set", *sorted(thing, key=lambda item: Reach([item], self._packages).digest)
        if kind in (np.ndarray, np.memmap):
            return _array(thing)
        if is_generator(thing):
            return self._generator(thing)
        if isinstance(thing, FunctionType):
            return self._function(thing)
        if isinstance(thing, type):
            return self._class(thing)
        if isinstance(thing, ModuleType):
            return self._module(thing)
        if isinstance(thing, MethodType):
            return thing.__func__, thing.__self__
        if isinstance(thing, staticmethod | classmethod):
            return kind, thing.__func__
        if isinstance(thing, property):
            return kind, thing.fget, thing.fset
        if isinstance(thing, cached_property):
            return kind, thing.func
        if isinstance(thing, np.vectorize):  # the rest of it is a cache
            return kind, thing.pyfunc, thing.otypes, thing.excluded, thing.signature
        if isinstance(thing, MappingView):
            return "view", *thing  # type: ignore[misc]
        return self._instance(thing)

    def _generator(self, generator: Any) -> Iterable[Any]:
        """Its state cannot change a number, since it is seeded anew for each path."""
        if any(generator is shared for shared in GLOBAL_GENERATORS):
            self.libraries.add("random")
        else:
            self.generators.append(generator)
        return type(generator), type(getattr(generator, "bit_generator", None))

    def _function(self, function: FunctionType) -> Iterator[Any]:
        code, namespace = function.__code__, function.__globals__
        closure = _closure(function)
        if not self._owns(namespace):
            yield self._library(namespace.get("__name__"), code.co_qualname)
            module = sys.modules.get(function.__module__)
            is_public = getattr(module, function.__name__, None) is function
            # Else a library has made it for the user, perhaps around the user's function.
            if not is_public or self._owns(vars(module)):
                yield from (closure, function.__defaults__)
            return
        self.functions.append(function)
        yield from (source.text(code), function.__defaults__, function.__kwdefaults__)
        yield vars(function)
        uses, names_read = source.uses(code), set()
        for chains, scope in ((uses.free, closure), (uses.globals, namespace)):
            for name, *attributes in chains:
                if name in scope and name not in _OF_THE_MODULE:
                    yield from (name, self._attribute(scope[name], attributes))
                    names_read.add(".".join([name, *attributes[:1]]))
                elif hasattr(builtins, name):
                    names_read.add(self._library("builtins", name))
        for statement in uses.imports:
            yield from self._import(statement, namespace)
        if names_read & _LOOKUPS:
            yield _names(namespace)

    def _attribute(self, value: Any, attributes: list[str]) -> Any:
        """Of a module, only what is read from it counts."""
        for place, attribute in enumerate(attributes):
            if not isinstance(value, ModuleType):
                break
            if not self._owns(vars(value)):
                return self._library(value.__name__, ".".join(attributes[place:]))
            value = getattr(value, attribute, None)
        return value

    def _import(self, statement: source.Import, namespace: Mapping[str, Any]) -> Iterator[Any]:
        """The user's module is imported now, so that it is hashed, and can be sent to workers."""
        try:
            name = resolve_name(
                "." * statement.level + statement.module, namespace.get("__package__")
            )
            if not self._owns_package(package_of(name)):
                self.libraries.add(name)
                return
            module = __import__(name, fromlist=statement.names or ("__name__",))
        except Exception:  # it fails in the same way when the function runs, which reports it
            return
        parts = name.split(".")
        _check_is_beside(sys.modules[parts[0]], namespace)
        for depth in range(1, len(parts) + 1):
            self.imported[".".join(parts[:depth])] = import_module(".".join(parts[:depth]))
        yield [getattr(module, item, None) for item in statement.names] or sys.modules[parts[0]]

    def _module(self, module: ModuleType) -> Iterable[Any]:
        if self._owns(vars(module)):
            return "module", _names(vars(module))
        return [self._library(module.__name__)]

    def _class(self, cls: type) -> Iterator[Any]:
        if not self._owns_class(cls):
            yield self._library(cls.__module__, cls.__qualname__)
            return
        yield from (cls.__name__, type(cls), cls.__bases__)
        for name, member in sorted(vars(cls).items()):
            if self._is_written(name, member):
                yield from (name, member)
        # Defaults that a dataclass or pydantic has moved out of the class's attributes.
        fields = getattr(cls, "__dataclass_fields__", {}) | getattr(cls, "__pydantic_fields__", {})
        for name, field in (fields | getattr(cls, "__private_attributes__", {})).items():
            defaults = field.default, field.default_factory
            yield from (name, *(d for d in defaults if d is not dataclasses.MISSING))

    def _is_written(self, name: str, member: Any) -> bool:
        """Whether the user wrote this member of a class, as opposed to Python or a library."""
        if _GENERATED.fullmatch(name):
            return False
        if not (name.startswith("__") and name.endswith("__")):
            is_field = inspect.isdatadescriptor(member) and not isinstance(member, property)
            return not is_field or self._owns_class(type(member))
        function = inspect.unwrap(member) if callable(member) else getattr(member, "__func__", None)
        if not isinstance(function, FunctionType) or name.startswith("__annotate"):
            return False
        from_dataclass = function.__code__.co_qualname.startswith("__create_fn__")
        from_namedtuple = function.__globals__.get("__name__", "").startswith("namedtuple_")
        return self._owns(function.__globals__) and not (from_dataclass or from_namedtuple)

    def _instance(self, thing: Any) -> Iterable[Any]:
        kind = type(thing)
        if isinstance(thing, Enum):
            return kind, thing.name, thing.value
        if not self._owns_class(kind):
            if package_of(kind.__module__) in _WRAPPERS and hasattr(thing, "__wrapped__"):
                if hasattr(thing, "cache_clear"):
                    self.caches.append(thing)
                elif package_of(kind.__module__) == "numba":
                    self.compiled.append(thing.__wrapped__)
                return thing.__wrapped__, _compiler_options(thing)
            home = vars(sys.modules[kind.__module__]) if kind.__module__ in sys.modules else {}
            if name := next((name for name, value in home.items() if value is thing), None):
                return [self._library(kind.__module__, name)]  # such as scipy.stats.norm
        try:
            reduce = copyreg.dispatch_table.get(kind)
            recipe = reduce(thing) if reduce else thing.__reduce_ex__(4)  # pickle's account of it
        except Exception:  # a lock, a file or a connection
            return kind, getattr(thing, "__dict__", None) if self._owns_class(kind) else None
        if isinstance(recipe, str):  # a compiled function, by its name
            module = getattr(thing, "__module__", None) or kind.__module__
            return kind, self._library(module, recipe), getattr(thing, "__wrapped__", None)
        return kind, *recipe[:3], *(list(items or ()) for items in recipe[3:5])

    def _library(self, module: object, name: str = "") -> str:
        """Its dotted name, less the private submodules that a library renames at will."""
        package, *submodules = str(module).split(".")
        public = takewhile(lambda part: not part.startswith("_"), submodules)
        dotted = ".".join(filter(None, [package.lstrip("_"), *public, name]))
        self.libraries.add(dotted)
        return dotted

    def _owns(self, namespace: Mapping[str, Any]) -> bool:
        return package_of(namespace.get("__name__")) in self._packages or is_users(namespace)

    def _owns_class(self, cls: type) -> bool:
        module = sys.modules.get(cls.__module__)
        if module is None:  # a plug-in that has been loaded again, or one that a worker was sent
            return package_of(cls.__module__) not in sys.modules
        return self._owns(vars(module))

    def _owns_package(self, package: str) -> bool:
        """Without importing it, which could take seconds."""
        if package in sys.modules:
            return self._owns(vars(sys.modules[package]))
        spec = find_spec(package)
        if spec is None or spec.origin in ("built-in", "frozen"):
            return False
        return not is_installed(spec.origin or next(iter(spec.submodule_search_locations or [""])))


def _check_is_beside(module: ModuleType, importer: Mapping[str, Any]) -> None:
    """By the time that a function runs, a later plug-in's folder is searched before its own."""
    if not (place := place_of(vars(module))) or not (file := importer.get("__file__")):
        return
    beside = Path(file).with_name(f"{module.__name__}.py")
    if not importer.get("__package__") and beside.exists() and not beside.samefile(place):
        raise InputError(f"{file} would import {place} in place of {beside}; rename one of them")


def _array(array: np.ndarray) -> Iterable[Any]:
    if array.dtype.hasobject:
        return "array", array.shape, array.tolist()
    content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return "array", array.shape, str(array.dtype), content.data


def _compiler_options(wrapper: Any) -> list[Any]:
    """Those of numba's that can change a number."""
    options = getattr(wrapper, "targetoptions", {})
    return [options.get(name) for name in ("fastmath", "parallel", "error_model")]


def _closure(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            values[name] = cell.cell_contents
    return values


def _names(namespace: Mapping[str, Any]) -> dict[str, Any]:
    return {name: namespace[name] for name in sorted(namespace) if not _BOOKKEEPING.fullmatch(name)}


def _is_doc(key: Any) -> bool:
    return isinstance(key, str) and key in ("__doc__", "_doc")
