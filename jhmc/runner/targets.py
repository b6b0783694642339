"""Finding how many paths a target `precision` needs.

Each method in each cell is judged at a fixed schedule of sizes, on its first so many paths, and
stops at the first size that meets the target. So its size depends on neither the workers, nor
the interruptions, nor what else is stored.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from jhmc.analysis.precision import shortfall, unmatched
from jhmc.analysis.run import Run
from jhmc.analysis.sample import Sample
from jhmc.config.study import Cell
from jhmc.errors import InputError
from jhmc.store.chunks import Stored

FIRST_SIZE = 200  # fewer paths would say too little of their own spread
FEWEST_TO_GUESS = 20  # paths from which a dry run forecasts, where more would take too long
# From fewer paths a variance may well come out 7% high, and growing by half would then overshoot
# the need by more than 1.6 times.
_SURE_SIZE = 5000


def next_size(paths: int) -> int:
    return paths + paths // (4 if paths < _SURE_SIZE else 2)


@dataclass
class Search:
    """Of one method in one cell. The size that it has reached is `cell.paths(method)`."""

    index: int  # of the cell
    cell: Cell
    method: str
    needed: float | None = None  # by the last size that was judged
    is_bound: bool = True  # whether the forecast is only an upper bound

    @property
    def most(self) -> int:
        return self.cell.setting.most_paths(self.method)

    @property
    def forecast(self) -> int:
        """The size at which it should stop; the most, while nothing is known."""
        size = self.cell.paths(self.method)
        while size < min(self.most, math.inf if self.needed is None else self.needed):
            size = next_size(size)
        return min(size, self.most)


class TargetSearch:
    """The searches of a run. They keep their sizes in its cells, and so in its manifest."""

    def __init__(self, run: Run, stored: Mapping[str, Stored]) -> None:
        self._run, self._stored = run, stored
        self.searches = [
            Search(index, cell, method)
            for index, cell in enumerate(run.cells)
            if cell.setting.precision
            for method in cell.setting.methods
        ]
        self.open = self.searches  # those whose size is not settled
        self._names_checked = not self.searches
        for search in self.searches:
            search.cell.sizes[search.method] = min(FIRST_SIZE, search.most)

    def advance(self) -> None:
        """Take each search as far as the stored paths allow."""
        self._check_names()
        verdicts: dict[object, float] = {}  # so that cells which share a job judge it once
        self.open = [search for search in self.open if not self._settles(search, verdicts)]

    def guess(self) -> None:
        """Forecast from whatever part of its first batch each search has."""
        for search in self.open:
            done = next(self._run.samples_of(search.index, search.method)).done
            if search.needed is None and done >= FEWEST_TO_GUESS:
                search.needed = done * worst_shortfall(self._run, search)
                search.is_bound = bool(search.cell.setting.controls)  # which need more paths

    def _settles(self, search: Search, verdicts: dict[object, float]) -> bool:
        cell, method, setting = search.cell, search.method, search.cell.setting
        job = self._run.manifest.jobs[search.index][method]
        while (size := cell.paths(method)) < search.most:
            if not self._is_stored(job, size, bool(setting.controls)):
                return False
            question = job, size, setting.controls, repr(setting.precision)
            if question not in verdicts:
                verdicts[question] = worst_shortfall(self._run, search)
            if verdicts[question] <= 1:
                break
            search.needed, search.is_bound = size * verdicts[question], False
            cell.sizes[method] = min(next_size(size), search.most)
        return True

    def _is_stored(self, job: str, paths: int, controls: bool) -> bool:
        keys = [job, self._run.manifest.about[job].controls] if controls else [job]
        return not any(any(self._stored[key].missing(paths)) for key in keys if key)

    def _check_names(self) -> None:
        """Once every method has shown its outputs, which the MLE does with no path."""
        if self._names_checked:
            return
        samples = list(self._distinct_samples())
        if not all(s.about.recomputed or s.done == s.planned for s in samples):
            return
        # With no usable path nothing is known of the outputs, and the table will say why.
        if all(s.about.recomputed or s.failed < s.done for s in samples):
            for name in unmatched(samples, self.searches[0].cell.setting.precision or {}):
                outputs = ", ".join(dict.fromkeys(output for s in samples for output in s.outputs))
                raise InputError(
                    f"precision: the target for {name} applies to no method; their outputs are "
                    f"{outputs}. Correct or remove it"
                )
        self._names_checked = True

    def _distinct_samples(self) -> Iterator[Sample]:
        """Those of each job, once."""
        jobs = self._run.manifest.jobs
        for search in {jobs[s.index][s.method]: s for s in self.searches}.values():
            yield from self._run.samples_of(search.index, search.method)


def worst_shortfall(run: Run, search: Search) -> float:
    """The largest (MCSE / target)² over its horizons, at the size that it has reached."""
    targets = search.cell.setting.precision or {}
    return max(shortfall(sample, targets) for sample in run.samples_of(search.index, search.method))
