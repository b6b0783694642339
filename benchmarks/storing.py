"""What a stored run costs beyond its paths: storing them, control variates and a target.

Run: python -m benchmarks.storing [gridfree] [controls] [target]

Every figure is a ratio of CPU times on one core, measured side by side.
"""

import contextlib
import itertools
import sys
import tempfile
import time
from functools import partial

import jhmc
from benchmarks.plain import best
from jhmc.config.load import load_study
from jhmc.sampling.recording import record

FREE = {"methods": {"free": {}}, "horizons": 300}
_folders = itertools.count()


def stored(name, overrides):
    return jhmc.simulate(name, f"run-{next(_folders)}", overrides=overrides, workers=1)


def reported(name, overrides):
    """All that `jhmc simulate` does."""
    jhmc.write_outputs(stored(name, overrides))


def drawn(name, overrides):
    """The sampler alone: Y_T and I1 to I5 of each path."""
    study = load_study(name, overrides)
    (cell,) = study.cells
    (job,) = study.jobs(cell).values()
    for _ in record(job.sampler.ready(), range(cell.setting.paths), [job.observer], lambda: None):
        continue


def gridfree(paths=5_000_000):
    jobs = {
        job: partial(job, "critical", FREE | {"paths": paths}) for job in (drawn, stored, reported)
    }
    seconds = best(jobs, clock=time.process_time)
    print(f"A grid-free path, of {paths:,}")
    for job in jobs:
        ratio = seconds[job] / seconds[drawn]
        print(f"  {job.__name__:<9}{1e9 * seconds[job] / paths:5.0f} ns{ratio:6.2f}")


def controls():
    print("With `controls: true`, over without")
    print(f"  {'':<12}{'stored':>7}{'with its table and figures':>28}")
    for name in ("subcritical", "critical", "jumps"):
        ratios = []
        for job in (stored, reported):
            both = {key: partial(job, name, {"controls": key}) for key in (False, True)}
            seconds = best(both, clock=time.process_time)
            ratios.append(seconds[True] / seconds[False])
        print(f"  {name:<12}{ratios[0]:7.2f}{ratios[1]:28.2f}")


def target():
    print("A target for the bias of κ, over asking for the same paths outright")
    for label, keys, mcse in [("30,000 steps", {"horizons": 300}, 6e-4), ("grid-free", FREE, 6e-5)]:
        targeted = keys | {"paths": 10**9, "precision": {"bias": {"kappa": mcse}}}
        paths = stored("subcritical", targeted).sample().done
        both = {"target": targeted, "outright": keys | {"paths": paths}}
        both = {key: partial(stored, "subcritical", own) for key, own in both.items()}
        seconds = best(both, clock=time.process_time)
        print(f"  {label:<13}{paths:>10,} paths{seconds['target'] / seconds['outright']:6.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (gridfree, controls, target)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            parts[name]()
