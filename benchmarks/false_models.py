"""Hold the fit from prices alone to a slow likelihood, on false models and on real prices.

Run: python -m benchmarks.false_models [--seeds 40] [--out FILE] [NAME ...]

A NAME keeps the cases whose names start with it, such as crisis or "WTI 199". The whole takes about
8 minutes of CPU time. With --out, each result is added to that file, and is not computed again.
"""

import argparse
import json
from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path

import numpy as np

from benchmarks.slow import series
from benchmarks.slow.audit import ALLOWED, Audit, audit

AFAR_EVERY = 8  # one case in so many is also searched from afar


def cases(seeds, first_seed):
    """By name, with its group and its log prices."""
    for seed in range(first_seed, first_seed + seeds):
        for kind in series.KINDS:
            yield f"{kind} {seed}", kind, series.draw(kind, seed)
    for name, log_price in series.real_windows().items():
        yield name, name.rpartition(" ")[0], log_price


def describe(name, report):
    misses = ", ".join(f"{key} {x:+.2f}" for key, x in report.misses().items())
    remarks = [f"MISSES {misses}"] if misses else []
    if report.no_fit:
        remarks.append(f"NO FIT: {report.withheld['theta']}. {' '.join(report.findings)}")
    if report.far_gain is not None:
        remarks.append(f"from afar {report.far_gain:+.2f}")
    if report.unchecked:
        remarks.append(f"not checked: {', '.join(report.unchecked)}")
    print(f"{name:<20} {report.seconds:4.1f} s ", "; ".join(remarks), flush=True)


def summarise(groups):
    head = ["Series", "Number", "No fit", "Estimates", "Largest error", "Ends"]
    head += ["Largest error", f"Over {ALLOWED}"]
    print(f"\n| {' | '.join(head)} |\n|---{'|--:' * (len(head) - 1)}|")
    for group, reports in groups.items():
        estimates = np.abs([x for report in reports for x in report.estimates.values()])
        ends = np.abs([x for report in reports for x in report.ends.values()])
        row = [group, len(reports), sum(report.no_fit for report in reports)]
        row += [len(estimates), f"{estimates.max(initial=0):.2f}"]
        row += [len(ends), f"{ends.max(initial=0):.2f}", sum(len(r.misses()) for r in reports)]
        print(f"| {' | '.join(map(str, row))} |")
    every = [report for reports in groups.values() for report in reports]
    gains = [report.far_gain for report in every if report.far_gain is not None]
    higher = [f"{gain:.2f}" for gain in gains if gain > 0.1]
    print(f"\nOf {len(gains)} series searched from afar, these gain over 0.1: {higher}")
    errors = [abs(report.log_likelihood_error) for report in every if report.estimates]
    print(f"The log likelihood is off by {np.median(errors):.2f}, and at most {max(errors):.2f}.")
    print(f"{sum(len(report.unchecked) for report in every)} could not be checked.")
    reasons = Counter(report.withheld["rho"] for report in every if "rho" in report.withheld)
    for reason, count in reasons.items():
        print(f"ρ is withheld on {count}: {reason}")
    print(f"It took {sum(report.seconds for report in every) / 60:.1f} minutes of CPU time.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--seeds", type=int, default=40, help="for each kind of false model")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    lines = options.out.read_text().splitlines() if options.out and options.out.exists() else []
    done = {name: Audit(**fields) for name, fields in map(json.loads, lines)}
    groups = defaultdict(list)
    for index, (name, group, log_price) in enumerate(cases(options.seeds, options.first_seed)):
        if not name.startswith(tuple(options.names)):
            continue
        if name not in done:
            done[name] = audit(log_price, from_afar=index % AFAR_EVERY == 0)
            if options.out:
                with options.out.open("a") as file:
                    print(json.dumps([name, asdict(done[name])]), file=file)
        describe(name, done[name])
        groups[group].append(done[name])
    summarise(groups)


if __name__ == "__main__":
    main()
