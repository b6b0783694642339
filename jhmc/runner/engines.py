"""Choosing the loop that draws paths on a grid. Both give the same paths."""

import sys
from dataclasses import replace

from jhmc import compiling
from jhmc.errors import InputError, require, unknown
from jhmc.runner.plan import Work

ENGINES = ("auto", "numpy", "numba")

_LOAD_NUMBA = 0.5  # seconds to import it and load a cached loop
_LOAD_LOOP = 0.03  # the same, where it is imported already
_FEWEST_STEPS = 100  # in a path; below that, entering the compiled loop costs more than it saves


def check_engine(engine: str) -> None:
    if engine not in ENGINES:
        raise InputError(unknown("engine", engine, ENGINES))


def with_engines(
    works: list[Work],
    engine: str,
    has_numba: bool | None = None,
    expected: list[Work] | None = None,
) -> list[Work]:
    """`auto` takes numba where it saves more than its start-up.

    `has_numba` is a cluster's. `expected` is all the work to come, if that is more than `works`.
    """
    if engine == "numpy":
        return works
    if engine == "numba":
        if has_numba is None:
            require("numba", "fast")
        return _compiled(works, fewest_steps=0)
    expected = expected or works
    compiled = _compiled(expected, _FEWEST_STEPS)
    saved = sum(w.seconds for w in expected) - sum(w.seconds for w in compiled)
    if saved <= (_LOAD_LOOP if "numba" in sys.modules else _LOAD_NUMBA):
        return works
    available = compiling.installed() if has_numba is None else has_numba
    return _compiled(works, _FEWEST_STEPS) if available else works


def _compiled(works: list[Work], fewest_steps: int) -> list[Work]:
    return [
        replace(w, sampler=w.sampler.using("numba")) if w.sampler.steps >= fewest_steps else w
        for w in works
    ]
