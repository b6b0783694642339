"""Watching a user's functions make random generators of their own, which jhmc cannot seed."""

import ast
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from numbers import Integral
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from jhmc.errors import InputError
from jhmc.plugins import source

_SEEDING_CALLS = {
    *("default_rng", "RandomState", "Random", "SeedSequence", "seed", "manual_seed"),
    *("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"),
}
_SEED_KEYWORDS = {"random_state", "seed", "rng"}  # of a library's function, such as scipy's `rvs`


class Seeding(NamedTuple):
    """A call that ran, and gave a generator a seed."""

    place: str  # for a message
    seed: int | None  # None where it takes the system's entropy


class _Site(NamedTuple):
    place: str
    argument: CodeType  # evaluates to the seed
    makes_generator: bool


@contextmanager
def watching(functions: Collection[FunctionType]) -> Iterator[list[Seeding]]:
    """Yields a list, which gains each seeding as this thread runs it."""
    sites: dict[tuple[CodeType, int], list[_Site]] = {}
    helpers = {function.__name__ for function in functions}
    for function in functions:
        for line, site in _sites(function, helpers):
            for code in source.with_nested(function.__code__):
                sites.setdefault((code, line), []).append(site)
    watched = {code for code, _ in sites}
    seedings: list[Seeding] = []

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        for site in sites.get((frame.f_code, frame.f_lineno), ()) if event == "line" else ():
            with suppress(Exception):  # a name that is bound only later on that line
                seed = eval(site.argument, frame.f_globals, dict(frame.f_locals))
                if isinstance(seed, Integral) or (seed is None and site.makes_generator):
                    seedings.append(Seeding(site.place, None if seed is None else int(seed)))
        return trace if frame.f_code in watched else None

    debugger = sys.gettrace()
    sys.settrace(trace if sites else debugger)
    try:
        yield seedings
    finally:
        sys.settrace(debugger)


def refuse_fixed(seedings: Iterable[Seeding], earlier: Collection[Seeding], remedy: str) -> None:
    """`earlier` are those of other paths. A table that is drawn once and cached passes."""
    for seeding in seedings:
        if seeding.seed is None:
            raise InputError(f"{seeding.place} gives other numbers in every run. {remedy}")
        if seeding in earlier:
            raise InputError(
                f"{seeding.place} gives the same draws on every path, so the Monte Carlo standard "
                f"errors would be wrong. {remedy}. For draws that are meant to be shared, such as "
                "a table of critical values, make them once, in a function under functools.cache"
            )


def _sites(function: FunctionType, helpers: set[str]) -> Iterator[tuple[int, _Site]]:
    code = function.__code__
    definition = source.definition(code)
    for call in _unconditional_calls(definition) if definition else ():
        name = ast.unparse(call.func)
        makes_generator = name.rpartition(".")[2] in _SEEDING_CALLS
        if makes_generator:
            seeds = [*call.args, *(k.value for k in call.keywords), ast.Constant(None)][:1]
        else:
            # A helper of the user's is watched itself, and may keep what it draws in a cache.
            is_helper = name.rpartition(".")[2] in helpers
            seeds = [k.value for k in call.keywords if k.arg in _SEED_KEYWORDS and not is_helper]
        place = f"`{ast.unparse(call):.80}` ({Path(code.co_filename).name}, line {call.lineno})"
        for seed in seeds:
            # Evaluating a call a second time could have effects, such as a draw.
            if not any(isinstance(n, ast.Call | ast.Starred | ast.Await) for n in ast.walk(seed)):
                argument = compile(f"({ast.unparse(seed)})", "<seed>", "eval")
                yield call.lineno, _Site(place, argument, makes_generator)


def _unconditional_calls(node: ast.AST) -> Iterator[ast.Call]:
    """Those that run whenever their line does, unlike the one in `rng or default_rng(0)`."""
    if isinstance(node, ast.Call):
        yield node
    if not isinstance(node, ast.BoolOp | ast.IfExp):
        for child in ast.iter_child_nodes(node):
            yield from _unconditional_calls(child)
