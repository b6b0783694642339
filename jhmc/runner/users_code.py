"""Around a study: getting its users' code ready, and leaving their generators as they were."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np

from jhmc.errors import RESUME, RunError
from jhmc.model.jumps import JumpLaw
from jhmc.plugins import seeds
from jhmc.plugins.code import UsersCode
from jhmc.runner.prepare import Prepared
from jhmc.runner.workers import WorkersDieError
from jhmc.store.identity import SourceHashes

_TRIAL_JUMPS = 100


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
            _check_seeds(law, code)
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


def _check_seeds(law: JumpLaw, code: UsersCode) -> None:
    """A generator with a fixed seed, made in each draw, would give all blocks the same jumps."""
    earlier: list[seeds.Seeding] = []
    for seed in range(2):
        draw = partial(law.draw, np.random.default_rng(seed), _TRIAL_JUMPS / law.rate())
        with seeds.watching(code.reach.functions) as seedings:
            code.call((), draw)
        seeds.refuse_fixed(seedings, earlier, "Draw from the `rng` that the law is given")
        earlier += seedings
