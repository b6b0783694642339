"""Run the configs in benchmarks/coverage/, and print the tables of docs/methods/likelihood.md.

Run: python -m benchmarks.coverage_table [--out FOLDER] [NAME ...]

A finished run is only read again. All of them take about an hour of CPU time.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import jhmc
from jhmc.estimators.likelihood.records import JUMP_PARAMETERS
from jhmc.model.parameters import PARAMETERS

CONFIGS = Path(__file__).with_name("coverage")
OTHERS = ("feller_ratio", "mean_return", *JUMP_PARAMETERS)


def cases(name: str, run: jhmc.Run) -> dict[tuple, dict]:
    """By config, method and T; then by parameter and measure."""
    found = defaultdict(dict)
    for record in jhmc.table(run, "bias,rmse,coverage,no_estimate").records():
        swept = [f"{x:g}" for key, x in record.items() if "." in key]
        case = (" ".join([name, *swept]), record["method"], f"{record['T']:g}")
        found[case][record["parameter"], record["measure"]] = record["value"]
    return found


def percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.1f}"


def five(found: dict) -> list[str]:
    cells = [
        f"{found[p, 'bias']:+.2g} / {found[p, 'rmse']:.2g} / {percent(found[p, 'coverage'])}"
        for p in PARAMETERS
    ]
    return [*cells, percent(max(found[p, "no_estimate"] for p in PARAMETERS))]


def others(found: dict) -> list[str]:
    cells = [percent(found.get((name, "coverage"))) for name in OTHERS]
    return [*cells, percent(1 - found["intensity", "no_estimate"])]


def show(columns: list[str], rows: list[list[str]]) -> None:
    head = ["Config", "Method", "T", *columns]
    for row in (head, ["---"] * len(head), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=sorted(p.stem for p in CONFIGS.glob("*.yaml")))
    parser.add_argument("--out", type=Path, default=Path("results/coverage"))
    options = parser.parse_args()
    every = {}
    for name in options.names:
        every |= cases(name, jhmc.simulate(CONFIGS / f"{name}.yaml", options.out / name))
    show([*"θκμσρ", "No value"], [[*case, *five(found)] for case, found in every.items()])
    show([*OTHERS, "Jumps given"], [[*case, *others(found)] for case, found in every.items()])


if __name__ == "__main__":
    main()
