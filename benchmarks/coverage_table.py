"""Run the configs in benchmarks/coverage/, and print the tables of docs/measurements/likelihood.md.

Run: python -m benchmarks.coverage_table [--out FOLDER] [--workers N] [NAME ...]

A finished run is only read again. All of them take about an hour of CPU time.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import yaml

import jhmc
from benchmarks.coverage.checked import checked

CONFIGS = Path(__file__).with_name("coverage")
FIVE = ("theta", "kappa", "mu", "sigma", "rho")
JUMPS = ("intensity", "jump_mean", "jump_sd")
OTHERS = ("feller_ratio", "mean_return", *JUMPS)
NINE = (*FIVE, *JUMPS, "variance_jump_mean")


def runs(name, options):
    """One for each method, so that a change to one kind of fit repeats only its own rows."""
    config = yaml.safe_load((CONFIGS / f"{name}.yaml").read_text(encoding="utf-8"))
    config["paths"] = options.paths or config["paths"]
    for label, method in config["methods"].items():
        if options.observe in (None, method["observe"]):
            alone = config | {"methods": {label: method | {"estimator": checked}}}
            yield jhmc.simulate(alone, options.out / name / label, workers=options.workers)


def cases(name, stored):
    """By config, method and T; then by output and measure."""
    values = defaultdict(dict)
    for record in jhmc.table(stored, "mean,bias,rmse,coverage,no_estimate").records():
        swept = [f"{x:g}" for key, x in record.items() if "." in key]
        case = (" ".join([name, *swept]), record["method"], f"{record['T']:g}")
        values[case][record["parameter"], record["measure"]] = record["value"]
    return values


def percent(share):
    return "–" if share is None else f"{100 * share:.1f}"


def accuracy(values, name):
    if values.get((name, "rmse")) is None:
        return "–"
    bias, rmse, coverage = (values.get((name, each)) for each in ("bias", "rmse", "coverage"))
    return f"{bias:+.2g} / {rmse:.2g} / {percent(coverage)}"


def five(values):
    withheld = max(values[name, "no_estimate"] for name in FIVE)
    return [*(accuracy(values, name) for name in FIVE), percent(withheld)]


def others(values):
    cells = [percent(values.get((name, "coverage"))) for name in OTHERS]
    return [*cells, percent(1 - values["intensity", "no_estimate"])]


def show(head, rows):
    for row in (head, ["---"] * len(head), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def show_findings(every):
    rates = defaultdict(dict)
    for case, values in every.items():
        for (output, measure), rate in values.items():
            if output.startswith("finding_") and measure == "mean":
                rates[output.removeprefix("finding_")][" ".join(case)] = rate
    rows = []
    for key, by_case in rates.items():
        often = [f"{case}: {percent(rate)}" for case, rate in by_case.items() if rate > 0.02]
        rare = [rate for rate in by_case.values() if rate <= 0.02]
        rows.append([f"`{key}`", percent(sum(rare) / max(len(rare), 1)), "; ".join(often)])
    show(["Finding", "Mean % in the other rows", "Rows with over 2%"], rows)


def show_tables(every):
    head = ["Config", "Method", "T"]
    show([*head, *"θκμσρ", "No value"], [[*case, *five(v)] for case, v in every.items()])
    show([*head, *OTHERS, "Jumps given"], [[*case, *others(v)] for case, v in every.items()])
    show_findings(every)
    for case, values in every.items():
        if (shown := values.get(("variance_jumps_shown", "mean"))) is not None:
            print(f"{case[0]}: the test finds variance jumps in {percent(shown)}%")
            show(["Parameter", "Accuracy"], [[name, accuracy(values, name)] for name in NINE])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=sorted(p.stem for p in CONFIGS.glob("*.yaml")))
    parser.add_argument("--out", type=Path, default=Path("results/coverage"))
    parser.add_argument("--workers", type=int)
    parser.add_argument("--paths", type=int, help="in place of each config's own number")
    parser.add_argument("--observe", choices=("data", "price_only"), help="only those methods")
    options = parser.parse_args()
    every = {}
    for name in options.names:
        for run in runs(name, options):
            every |= cases(name, run)
    show_tables(every)


if __name__ == "__main__":
    main()
