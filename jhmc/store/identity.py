"""The key under which a job is stored, and the hash of a user's code that goes into it."""

import dis
import hashlib
import inspect
import json
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType
from typing import Any

from jhmc.config.job import Job
from jhmc.estimators.registry import is_built_in

# Named one by one: a new field with a default would otherwise orphan every stored chunk.
_MODEL = ("theta", "kappa", "mu", "sigma", "rho", "y0", "s0")
_METHOD = ("observe", "every", "dt", "scheme", "i3", "steps", "noise", "options", "assumed")

_CONSTANT = bool | int | float | complex | str | bytes | None


def job_key(job: Job, sources: dict[str, str]) -> str:
    """Equal for equal jobs. `sources` is `SourceHashes().of(job)`."""
    method = {name: value for name in _METHOD if (value := getattr(job.method, name))}
    if not job.estimator.recomputed:  # else its statistics are all that is stored
        method["estimator"] = job.estimator.name
    model = {name: getattr(job.model, name) for name in _MODEL}
    jumps = job.jumps and job.jumps.model_dump(mode="json", exclude_none=True)
    return digest([model, jumps, method | sources, job.horizons, job.seed])


def digest(plain: Any) -> str:
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16]


def users_code(job: Job) -> dict[str, Any]:
    """Its estimator's function and its jump law's class, where they are not jhmc's."""
    code = {"estimator": job.estimator.function} | ({"law": type(job.jumps)} if job.jumps else {})
    return {role: thing for role, thing in code.items() if not is_built_in(thing)}


class SourceHashes:
    """What jobs' numbers depend on besides their config. It reads each piece of code once."""

    def __init__(self) -> None:
        self._by_id: dict[int, str] = {}

    def of(self, job: Job) -> dict[str, str]:
        sources = {}
        for role, code in users_code(job).items():
            if id(code) not in self._by_id:
                self._by_id[id(code)] = source_hash(code)
            sources[f"{role}_source"] = self._by_id[id(code)]
        if job.estimator.revision:
            sources["estimator_revision"] = str(job.estimator.revision)
        return sources


def source_hash(thing: Any) -> str:
    """Of a function or class as compiled, so that comments and layout do not count.

    It follows the constants that it names, and the functions of its own module.
    """
    home = getattr(getattr(thing, "func", thing), "__module__", None)
    return digest(list(_describe(thing, home, set())))


def _describe(thing: Any, home: str | None, seen: set[int]) -> Iterator[str]:
    if isinstance(thing, _CONSTANT):
        yield repr(thing)
        return
    inner: list[Any] = []
    if isinstance(thing, tuple):
        inner = list(thing)
    elif isinstance(thing, frozenset):
        inner = sorted(thing, key=repr)
    elif isinstance(thing, partial):
        inner = [thing.func, thing.args, *sorted(thing.keywords.items())]
    elif isinstance(thing, CodeType):
        inner = [thing.co_code, thing.co_names, thing.co_consts]
    elif callable(thing) and id(thing) not in seen and getattr(thing, "__module__", None) == home:
        seen.add(id(thing))
        inner = _parts(inspect.unwrap(thing))
    elif callable(thing):
        inner = [getattr(thing, "__name__", None)]
    for part in inner:
        yield from _describe(part, home, seen)


def _parts(thing: Any) -> list[Any]:
    if isinstance(thing, type):
        methods = (getattr(member, "fget", member) for member in vars(thing).values())
        return [*thing.__bases__, *(m for m in methods if isinstance(m, FunctionType))]
    if inspect.ismethod(thing):
        return [thing.__func__]
    if not isinstance(thing, FunctionType):
        return [type(thing)]
    code = thing.__code__
    names = {**thing.__globals__, **inspect.getclosurevars(thing).nonlocals}
    uses = [(i.opname, i.argval) for i in _instructions(code)]
    # A name that it assigns to, such as a counter, is no constant.
    changed = {name for op, name in uses if op in ("STORE_GLOBAL", "STORE_DEREF")}
    read = [
        name for op, name in uses if op in ("LOAD_GLOBAL", "LOAD_DEREF") and name not in changed
    ]
    constants = tuple(None if c is thing.__doc__ else c for c in code.co_consts)
    defaults = thing.__defaults__, *sorted((thing.__kwdefaults__ or {}).items())
    return [code.co_code, code.co_names, constants, defaults, *map(names.get, dict.fromkeys(read))]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
