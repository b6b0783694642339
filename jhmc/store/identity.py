"""The key under which a job is stored, and the hash of a user's code that goes into it."""

import hashlib
import json
from typing import Any

from jhmc.config.job import Job
from jhmc.plugins.code import UsersCode
from jhmc.plugins.origin import is_built_in

# Named one by one: a new field with a default would otherwise orphan every stored chunk.
_MODEL = ("theta", "kappa", "mu", "sigma", "rho", "y0", "s0")
_METHOD = (
    *("observe", "observer_options", "every", "noise", "noise_every"),
    *("dt", "scheme", "i3", "steps", "options", "assumed"),
)

REVISION = "estimator_revision"  # among a job's sources, for a built-in whose numbers have changed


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


class SourceHashes:
    """What jobs' numbers depend on besides their config. It reads each piece of code once."""

    def __init__(self) -> None:
        self._laws: dict[type, UsersCode] = {}

    def users_code(self, job: Job) -> dict[str, UsersCode]:
        """By role: its estimator, its observer and its jump law, where they are not jhmc's."""
        law = type(job.jumps)
        if job.jumps and not is_built_in(law) and law not in self._laws:
            self._laws[law] = UsersCode(f"the jump law {job.jumps.law}", [law])
        by_role = {
            "estimator": None if job.holds_controls else job.estimator.code,
            "observer": job.observer_function.code if job.observer_function else None,
            "law": self._laws.get(law),
        }
        return {role: code for role, code in by_role.items() if code}

    def of(self, job: Job) -> dict[str, str]:
        sources = {f"{role}_code": code.digest for role, code in self.users_code(job).items()}
        if job.estimator.revision:
            sources[REVISION] = str(job.estimator.revision)
        return sources
