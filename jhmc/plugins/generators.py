"""Random generators that a user's function draws from, other than the `rng` that it is given.

Each is seeded anew before every call, from the study's seed and the path. Left alone, it would
give other numbers on other workers, or repeat its draws in every chunk that it is copied into.
"""

import hashlib
import pickle
import random
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

Key = tuple[int, ...]  # the study's seed, a role and a path

# What `np.random.normal` and `random.gauss` draw from, and scipy's laws by default.
GLOBAL_GENERATORS: tuple[Any, ...] = (np.random.normal.__self__, random.gauss.__self__)  # type: ignore[attr-defined]

_KINDS = (np.random.Generator, np.random.BitGenerator, np.random.RandomState, random.Random)
# Seeding the global generators takes longer than a quick estimator does, so code that uses only
# these libraries is spared it.
_NEVER_DRAW = (
    *("abc.", "builtins.", "collections.", "copyreg.", "dataclasses.", "enum.", "functools."),
    *("itertools.", "jhmc.", "math.", "numpy.", "operator.", "scipy.special.", "typing."),
    "warnings.",
)
_DRAW_EVEN_SO = ("numpy.random", "builtins.__import__", "builtins.eval", "builtins.exec")


# Other threads draw from `random` too, as a Dask worker's does for its heartbeats.
_FUNCTIONS = {
    name: function
    for name, function in vars(random).items()
    if getattr(function, "__self__", None) is GLOBAL_GENERATORS[1]
}
_spare = random.Random()
_drawing_thread: int | None = None


def _diverted(name: str) -> Callable[..., Any]:
    def draw(*arguments: Any, **keywords: Any) -> Any:
        may_draw = _drawing_thread in (None, threading.get_ident())
        return (_FUNCTIONS[name] if may_draw else getattr(_spare, name))(*arguments, **keywords)

    return draw


_DIVERTED = {name: _diverted(name) for name in _FUNCTIONS}


@contextmanager
def reserved() -> Iterator[None]:
    """Meanwhile, the `random` module gives other threads the draws of a spare generator."""
    global _drawing_thread
    _drawing_thread = threading.get_ident()
    vars(random).update(_DIVERTED)
    try:
        yield
    finally:
        vars(random).update(_FUNCTIONS)
        _drawing_thread = None


def is_generator(thing: Any) -> bool:
    return isinstance(thing, _KINDS) and not isinstance(thing, random.SystemRandom)


def may_draw_globally(libraries: Iterable[str]) -> bool:
    return any(
        name.startswith(_DRAW_EVEN_SO) or not name.startswith(_NEVER_DRAW) for name in libraries
    )


def seed_all(generators: Sequence[Any], key: Key) -> None:
    """Each gets a stream of its own."""
    for number, generator in enumerate(generators):
        entropy = hashlib.sha256(repr((key, number)).encode()).digest()
        _seed(generator, entropy)


def _seed(generator: Any, entropy: bytes) -> None:
    if isinstance(generator, random.Random):
        generator.seed(int.from_bytes(entropy))
        return
    words = np.frombuffer(entropy, "<u4")
    if not isinstance(generator, np.random.RandomState):
        bits = getattr(generator, "bit_generator", generator)
        bits.state = type(bits)(words).state
    elif isinstance(generator._bit_generator, np.random.MT19937):
        generator.seed(words)  # ten times as fast as a new MT19937
    else:
        generator.set_state(type(generator._bit_generator)(words).state)  # type: ignore[arg-type]


def states(generators: Sequence[Any]) -> bytes:
    """Equal before and after a call, if the call drew nothing."""
    return pickle.dumps([_state(generator) for generator in generators])


@contextmanager
def preserved(generators: Sequence[Any]) -> Iterator[None]:
    """So that a script's own draws after a study are what they would have been without it."""
    before = [_state(generator) for generator in generators]
    try:
        yield
    finally:
        for generator, state in zip(generators, before, strict=True):
            if isinstance(generator, random.Random):
                generator.setstate(state)
            elif isinstance(generator, np.random.RandomState):
                generator.set_state(state)
            else:
                getattr(generator, "bit_generator", generator).state = state


def _state(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return getattr(generator, "bit_generator", generator).state
