"""A user's code in one study: its identity, and the one way in which jhmc calls it."""

import inspect
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

from jhmc.errors import InputError
from jhmc.plugins import crashes, generators
from jhmc.plugins.generators import GLOBAL_GENERATORS, Key
from jhmc.plugins.origin import package_of
from jhmc.plugins.reach import Reach

T = TypeVar("T")

# They concern the code or the process, and say nothing of a path.
_NOT_OF_A_PATH = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)

_one_at_a_time = threading.RLock()  # a user's function need not be safe on threads
# A function may fill a dict of its own as it runs. From the hash that a study left behind to the
# hash that it began with, so that a notebook can resume.
_hash_before_use: dict[str, str] = {}


class UsersCode:
    """Some functions or classes of a user's, with all that they reach. It travels to workers."""

    def __init__(self, name: str, roots: Sequence[Any]) -> None:
        """`name` is for messages, such as "the estimator bipower"."""
        self.name, self.in_methods, self.roots = name, name, roots
        self._packages = {_home(root) for root in roots} - {"jhmc", *sys.stdlib_module_names}
        self._imported = self.reach.imported
        self._has_generators = bool(self.reach.generators)
        self._draws_globally = generators.may_draw_globally(self.reach.libraries)
        self._note = crashes.note_of(name)
        self._draw_log: list[bool] | None = None
        self.digest = _hash_before_use.get(self.reach.digest, self.reach.digest)

    def __getstate__(self) -> dict[str, Any]:
        """A worker finds the generators again: those of an installed package are its own."""
        state = {k: v for k, v in vars(self).items() if k not in ("reach", "generators")}
        return state | {"_draw_log": None}

    @cached_property
    def reach(self) -> Reach:
        return Reach(self.roots, self._packages)

    @cached_property
    def generators(self) -> list[Any]:
        """Those that it may draw from."""
        own = self.reach.generators if self._has_generators else []
        return [*own, *GLOBAL_GENERATORS] if self._draws_globally else own

    def call(self, key: Key, function: Callable[[], T], warned: list[str] | None = None) -> T:
        """`function` calls the user's code, whose generators are first seeded from `key`.

        What it prints goes to standard error, and its first warning joins `warned`.
        """
        with (
            _one_at_a_time,
            warnings.catch_warnings(record=True, action="always") as caught,
            np.errstate(all="warn", under="ignore"),
            generators.reserved() if self._draws_globally else nullcontext(),
        ):
            sys.modules.update(self._imported)  # another task on this worker has other copies
            generators.seed_all(self.generators, key)
            seeded = None if self._draw_log is None else generators.states(self.generators)
            results, sys.stdout = sys.stdout, sys.stderr
            crashes.write_note(self._note)
            try:
                return function()
            finally:
                crashes.write_note(crashes.IDLE)
                sys.stdout = results
                if self._draw_log is not None:
                    self._draw_log.append(seeded != generators.states(self.generators))
                if caught and warned is not None:
                    of_path = (w for w in caught if not issubclass(w.category, _NOT_OF_A_PATH))
                    warned += [summary(w.message) for w in of_path][:1]

    @contextmanager
    def noting_draws(self) -> Iterator[list[bool]]:
        """Yields a list, which says of each call whether it drew from any of the generators."""
        with _one_at_a_time:
            outer, self._draw_log = self._draw_log, []
            try:
                yield self._draw_log
            finally:
                self._draw_log = outer

    @contextmanager
    def in_use(self, methods: Iterable[str]) -> Iterator[None]:
        """Around a study, in the process that runs it."""
        for function in self.reach.compiled:
            _refuse_numbas_generator(function)
        names = list(dict.fromkeys(methods))
        self.in_methods = f"{self.name}, in method {' or '.join(names[:5])}"
        self._note = crashes.note_of(self.in_methods)
        for cached in self.reach.caches:  # an entry may be older than a notebook's last edit
            cached.cache_clear()
        try:
            with generators.preserved(self.generators):
                yield
        finally:
            _hash_before_use[Reach(self.roots, self._packages).digest] = self.digest


def _refuse_numbas_generator(function: FunctionType) -> None:
    libraries = Reach([function]).libraries
    if any(name.startswith(("numpy.random", "random")) for name in libraries):
        raise InputError(
            f"{function.__name__} draws from numba's own generator, which jhmc cannot seed for "
            "each path. Give the estimator a parameter `rng`, and pass that on: numba takes it"
        )


def _home(root: Any) -> str:
    """The package that defines it, which is the user's even where it is installed."""
    function = inspect.unwrap(getattr(root, "func", root))
    return package_of(getattr(function, "__module__", None))


def summary(error: object) -> str:
    """Of an exception or a warning, on one line."""
    message = " ".join(str(error).split())
    name = type(error).__name__
    return f"{name}: {message}"[:200] if message else name


def from_users_frame(error: BaseException) -> BaseException:
    """Without the frames of jhmc's that led to the user's code."""
    trace = error.__traceback__
    while trace and package_of(trace.tb_frame.f_globals.get("__name__")) == "jhmc":
        trace = trace.tb_next
    return error.with_traceback(trace or error.__traceback__)
