"""Run the configs in benchmarks/coverage/, and print the table of docs/estimators.md.

Run: python -m benchmarks.coverage_table [--out FOLDER] [NAME ...]

A finished run is only read again. All of them take about 35 CPU minutes.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import jhmc
from jhmc.model.parameters import PARAMETERS

CONFIGS = Path(__file__).with_name("coverage")


def rows(name: str, run: jhmc.Run) -> list[str]:
    cases = defaultdict(dict)
    for record in jhmc.table(run, "bias,rmse,coverage,no_estimate").records():
        swept = [f"{key.split('.')[-1]} {x:g}" for key, x in record.items() if "." in key]
        case = (", ".join([name, *swept]), record["method"], f"{record['T']:g}")
        cases[case][record["parameter"], record["measure"]] = record["value"]
    lines = []
    for case, found in cases.items():
        cells = [
            f"{found[p, 'bias']:+.2g} / {found[p, 'rmse']:.2g} / {100 * found[p, 'coverage']:.1f}"
            for p in PARAMETERS
        ]
        lacking = max(found[p, "no_estimate"] for p in PARAMETERS)
        lines.append(f"| {' | '.join([*case, *cells])} | {100 * lacking:.1f} |")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=sorted(p.stem for p in CONFIGS.glob("*.yaml")))
    parser.add_argument("--out", type=Path, default=Path("results/coverage"))
    options = parser.parse_args()
    print("| Config | Method | T | θ | κ | μ | σ | ρ | No value, % |\n" + "|---" * 9 + "|")
    for name in options.names:
        run = jhmc.simulate(CONFIGS / f"{name}.yaml", options.out / name)
        print(*rows(name, run), sep="\n", flush=True)


if __name__ == "__main__":
    main()
