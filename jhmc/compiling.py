"""Compiling with numba, which is optional. This module imports it only when asked to."""

import hashlib
import inspect
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

Function = Callable[..., Any]

_building = threading.Lock()


def installed() -> bool:
    """Whether numba is there at all. Unlike `available`, this costs no time."""
    return find_spec("numba") is not None


@cache
def available() -> bool:
    """Whether numba imports. One that was built for another numpy or LLVM does not."""
    try:
        import_module("numba")
    except Exception:
        return False
    return True


def compiled(
    function: Function, calls: Iterable[Function] = (), variant: str = "", **options: Any
) -> Function:
    """`function`, compiled at its first call and kept on disk. It runs without the GIL.

    `calls` are the plain functions that it calls. They, and the plain functions that they call by
    name, are compiled into it, and stay plain for everyone else. Closures of one function each need
    their own `variant`, so that workers never write to one file. `options` go to `numba.njit`.
    """
    with _building:
        return _compiled(function, tuple(calls), variant, tuple(options.items()))


@cache
def _compiled(
    function: Function, calls: tuple[Function, ...], variant: str, options: tuple[Any, ...]
) -> Function:
    import numba

    helpers = _reached(calls)
    for helper in helpers:
        _register(helper)
    # numpy's error model gives inf for 1/0, where Python's would stop loops vectorising.
    kernel = numba.njit(nogil=True, error_model="numpy", **dict(options))(function)
    # With no folder to write to (RuntimeError) or no source (OSError), each process compiles.
    with suppress(RuntimeError, OSError):
        # numba watches only the function's own file, so the name carries a hash of the others.
        sources = sorted({_source(helper.__module__) for helper in helpers})
        digest = hashlib.sha256(repr((sources, options)).encode()).hexdigest()[:12]
        function.__qualname__ = f"{function.__name__}_{variant}_{digest}"
        kernel._cache = _forgiving_cache(function)
    return kernel


def _reached(calls: Iterable[Function]) -> set[Function]:
    reached, waiting = set(), list(calls)
    while waiting:
        if (helper := waiting.pop()) not in reached:
            reached.add(helper)
            named = (helper.__globals__.get(name) for name in helper.__code__.co_names)
            waiting += [
                f for f in named if inspect.isfunction(f) and _package(f) == _package(helper)
            ]
    return reached


def _package(function: Function) -> str:
    return function.__module__.partition(".")[0]


@cache
def _register(helper: Function) -> None:
    from numba.extending import register_jitable

    register_jitable(error_model="numpy")(helper)


@cache
def _source(module: str) -> str:
    return inspect.getsource(import_module(module))


def _forgiving_cache(function: Function) -> Any:
    """numba's own cache raises for ever on a damaged file, and raises on a full disk."""
    from numba.core.caching import FunctionCache

    class ForgivingCache(FunctionCache):  # type: ignore[misc]
        def load_overload(self, signature: Any, context: Any) -> Any:
            try:
                return super().load_overload(signature, context)
            except Exception:  # unpickling can raise anything
                with suppress(OSError):
                    self.flush()
                return None

        def save_overload(self, signature: Any, result: Any) -> None:
            with suppress(Exception):
                super().save_overload(signature, result)

    return ForgivingCache(function)
