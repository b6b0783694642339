"""Around a study: getting its users' code ready, and leaving their generators as they were."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from jhmc.errors import RESUME, InputError, RunError
from jhmc.model.jumps import JumpLaw
from jhmc.plugins import seeds
from jhmc.plugins.code import UsersCode
from jhmc.runner.prepare import Prepared
from jhmc.runner.workers import WorkersDieError
from jhmc.store.identity import SourceHashes

_TRIAL_JUMPS = 100
_USE_RNG = "A jump law must draw from the `rng` that it is given, and from nothing else"


@contextmanager
def in_use(prepared: Prepared) -> Iterator[None]:
    hashes = SourceHashes()
    methods: dict[UsersCode, list[str]] = {}
    laws: dict[UsersCode, JumpLaw] = {}
    for jobs in prepared.manifest.jobs:
        for name, key in jobs.items():
            job = prepared.jobs[key]
            for role, code in hashes.users_code(job).items():
                methods.setdefault(code, []).append(name)
                if role == "law" and job.jumps and job.jumps.rate() > 0:
                    laws[code] = job.jumps
    with ExitStack() as stack:
        for code, names in methods.items():
            stack.enter_context(code.in_use(names))
        for code, law in laws.items():
            _check_draws(law, code)
        try:
            yield
        except WorkersDieError:
            if not methods:
                raise
            suspects = "; ".join(code.in_methods for code in methods)
            raise RunError(
                f"Dask workers kept dying, for lack of memory or from a crash in {suspects}. "
                f"{RESUME}"
            ) from None


def _check_draws(law: JumpLaw, code: UsersCode) -> None:
    """A law draws for many paths at once, on any thread, so nothing else could be seeded for it."""
    duration, earlier = _TRIAL_JUMPS / law.rate(), list[seeds.Seeding]()

    def draw(seed: int) -> object:
        with seeds.watching(code.reach.functions) as seedings:
            sizes = code.call((), lambda: law.draw(np.random.default_rng(seed), duration))
        if seed:
            seeds.refuse_fixed(seedings, earlier, _USE_RNG)
        earlier.extend(seedings)
        return sizes

    first, _, again = draw(0), draw(1), draw(0)
    if code.drew() or not np.array_equal(first, again, equal_nan=True):  # type: ignore[arg-type]
        raise InputError(f"{code.name} has random numbers of its own. {_USE_RNG}")
