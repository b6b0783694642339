"""The one writer of a run: it has a pool draw the work, and stores the chunks as they come."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from jhmc.runner import plan
from jhmc.runner.draw import Draw
from jhmc.runner.plan import Work
from jhmc.runner.prepare import Prepared
from jhmc.runner.workers import Pool
from jhmc.store.environment import versions
from jhmc.store.folder import replace_chunks
from jhmc.store.manifest import write_manifest

Progress = Callable[[float], None]  # is given the share of the missing work that is done

_UNSURE = 0.99  # the most progress that is shown while a target may still ask for more

log = logging.getLogger(__name__)


class Writer:
    """One sitting: a call of `simulate` that adds paths to a run."""

    def __init__(self, folder: Path, prepared: Prepared, progress: Progress) -> None:
        self._folder, self._prepared, self._progress = folder.absolute(), prepared, progress
        self._outgoing = prepared.outgoing
        self._began = time.perf_counter()
        self._share = 0.0
        self._guessed = self._worked = 0.0  # the planner's seconds so far, and the true ones
        self._engines: set[str] = set()
        self._sitting: dict[str, Any] = {
            "started": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            "versions": versions(),
        }
        prepared.manifest.sittings.append(self._sitting)
        _clear_damage(prepared)
        progress(0.0)

    def store(self, works: list[Work], pool: Pool, expected: list[Work]) -> None:
        """`expected` is all the work that seems to be left, these `works` included."""
        self._engines |= {work.sampler.engine for work in works}
        if not all(job.holds_controls for work in works for job in work.jobs.values()):
            self._sitting.pop("only_controls", None)
        elif not self._guessed:
            self._sitting["only_controls"] = True
        works = self._begin(works, pool)
        left = sum(work.seconds for work in expected)
        # Lazily, so that a cell's tables are built while the workers finish the one before.
        for drawn in pool.run(draw for work in works for draw in work.draws(pool.size())):
            for chunk in drawn.chunks:
                self._prepared.stored[chunk.job].add(chunk.write(self._folder))
            self._guessed += drawn.guess
            self._worked += drawn.seconds
            self._advance(drawn.guess / max(left, drawn.guess))
            left -= drawn.guess

    def seconds_for(self, works: list[Work]) -> float:
        """On one core, at the pace so far."""
        pace = self._worked / self._guessed if self._guessed else 1.0
        return pace * sum(work.seconds for work in works)

    def finish(self, workers: int) -> None:
        self._progress(1.0)
        self._sitting |= {
            "workers": workers,
            "engines": sorted(self._engines),
            "seconds": round(time.perf_counter() - self._began, 3),
            "sampler_seconds": round(self._worked, 3),
        }
        write_manifest(self._folder, self._prepared.manifest)

    def _begin(self, works: list[Work], pool: Pool) -> list[Work]:
        """Write the manifest, replace any outgoing chunks, and return the work that is left."""
        manifest = self._prepared.manifest
        if not self._outgoing:
            write_manifest(self._folder, manifest)
            return works
        first, rest = _first_of_each_kind(works, pool.size())
        chunks = (chunk for drawn in pool.run(first) for chunk in drawn.chunks)
        for file in replace_chunks(self._folder, self._outgoing, chunks, manifest):
            self._prepared.stored[file.job].add(file)
        self._outgoing = []
        return rest

    def _advance(self, share_of_rest: float) -> None:
        """So the progress never falls, even where a target turns out to need more."""
        most = _UNSURE if self._prepared.targets.open else 1.0
        self._share += max(most - self._share, 0) * share_of_rest
        self._progress(min(self._share, 1.0))


def _first_of_each_kind(works: list[Work], workers: int) -> tuple[list[Draw], list[Work]]:
    """A chunk of each kind of job, which shows that the new run works; and the rest."""
    first, rest, started = list[Draw](), list[Work](), set[str]()
    for work in works:
        paths = work.paths
        if not (kinds := set(map(plan.kind, work.jobs.values()))) <= started:
            started |= kinds
            first += islice(work.draws(workers), workers)
            paths = range(first[-1].paths.stop, paths.stop)
        if paths:
            rest.append(replace(work, paths=paths))
    return first, rest


def _clear_damage(prepared: Prepared) -> None:
    for stored in prepared.stored.values():
        while stored.damaged:
            file = stored.damaged.pop()
            log.warning(f"{file} is damaged; redoing it.")
            file.unlink()
    if prepared.only_controls:
        log.info("Adding control variates to the stored paths.")
    elif kept := sum(
        len(chunk.paths)
        for key, stored in prepared.stored.items()
        for chunk in stored.chunks
        if not prepared.jobs[key].holds_controls
    ):
        missing = sum(len(work.paths) * len(work.estimating) for work in prepared.works)
        log.info(f"Resuming: {kept:,} paths are stored, {missing:,} to go.")
