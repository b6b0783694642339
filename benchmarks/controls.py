"""What control variates gain, and what they cost.

Run: python -m benchmarks.controls [gains] [time] [memory] [likelihood]
With no part named it runs the first two, in seconds. The others take a minute or two each.
"""

import contextlib
import statistics
import sys
import tempfile
import time

import jhmc
from benchmarks.plain import best, plain_loop
from benchmarks.studies import command
from jhmc.config.load import load_study

# For each horizon of Table 1, enough paths that a run's fixed costs do not decide its time.
PATHS = {10: 100_000, 100: 12_000, 300: 4000}


def print_gains(run):
    print(
        "| Method | T | Output | Plain bias | Controlled bias | Gain |\n|---|--:|---|--:|--:|--:|"
    )
    plain = jhmc.table(run, "bias", controls=False).rows
    for before, row in zip(plain, jhmc.table(run, "bias").rows, strict=True):
        entries = " | ".join(f"{r.value:.5g} ({r.mcse:.2g})" for r in (before, row))
        gain = "dominated" if row.dominated else f"{row.gain:,.1f}"
        print(
            f"| {row.keys['method']} | {row.keys['T']:g} | {row.parameter} | {entries} | {gain} |"
        )


def gains():
    """Table 1, from its 4000 paths."""
    print_gains(jhmc.simulate("subcritical", "table1", overrides={"controls": True}))


def likelihood():
    daily = {
        observer: {"observe": observer, "every": "1/252"} for observer in ("data", "price_only")
    }
    changes = {"controls": True, "horizons": 10, "methods": daily}
    print_gains(jhmc.simulate("market", "market", overrides=changes, workers=1))


def cpu_time():
    """The CPU time to each entry's MCSE. The plain loop's follows from its MCSE falling as 1/√n."""
    model = load_study("subcritical").cells[0].setting.model
    print("| T | Output | MCSE of the bias | jhmc, s | Plain loop, s | Ratio |")
    print("|--:|---|--:|--:|--:|--:|")
    ratios = []
    for T, paths in PATHS.items():
        changes = {"controls": True, "horizons": T, "paths": paths}

        def study(changes=changes):
            run = jhmc.simulate("subcritical", "run", overrides=changes, workers=1, overwrite=True)
            return jhmc.table(run, "bias").rows

        rows = study()
        jobs = {"jhmc": study, "plain": lambda: plain_loop(model, 4000, 3000)}
        seconds = best(jobs, clock=time.process_time)
        plain_path = seconds["plain"] / 4000 * (100 * T) / 3000
        for row in rows:
            if not row.dominated:
                plain = plain_path * paths * row.gain
                ratios.append(plain / seconds["jhmc"])
                times = f"{seconds['jhmc']:.2f} | {plain:,.0f} | {ratios[-1]:,.0f}"
                print(f"| {T} | {row.parameter} | {row.mcse:.1e} | {times} |")
    print(
        f"\nThe least ratio is {min(ratios):,.0f}, and the median {statistics.median(ratios):,.0f}."
    )


def memory():
    """Tables of ten million grid-free paths, seen by two estimators."""
    methods = "methods={right: {}, wrong: {assume: {rho: 0.3}}}"
    keys = ["controls=true", "horizons=100", "paths=1e7", methods]
    command("simulate subcritical --out large", *(x for key in keys for x in ("--set", key)))
    print("| `jhmc table` | Seconds | Peak, MB |\n|---|--:|--:|")
    for options in (
        "--where method=right --no-controls",
        "--where method=right",
        "--where method=right --measures all",
        "--versus right --measures bias,rmse,coverage",
    ):
        seconds, peak = command(f"table large {options}")
        print(f"| `{options}` | {seconds:.1f} | {peak:.0f} |", flush=True)


PARTS = {"gains": gains, "time": cpu_time, "memory": memory, "likelihood": likelihood}

if __name__ == "__main__":
    for part in sys.argv[1:] or list(PARTS)[:2]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            PARTS[part]()
        print()
