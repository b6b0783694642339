"""How often ±1.96 MCSEs of a controlled entry hold its true value.

Run: python -m benchmarks.control_coverage [CASE...]

Each case draws 600,000 independent paths once, and cuts them into groups that stand for seeds: 300
of 2000 paths, and 1500 of 200. No plain run could be long enough to give the true value of an entry
that gains a millionfold. So it is the controlled value of all the paths, and `z` is its distance
from their plain average, in plain MCSEs.
"""

import sys
import tempfile

import numpy as np

import jhmc
from jhmc.analysis.entries import Measurer
from jhmc.analysis.question import Question

PATHS = 600_000
GROUPS = {200: 1500, 2000: 300}
MEASURES = ("bias", "rmse")
JUMPS = {"law": "normal", "intensity": 3, "mean": -0.04, "sd": 0.04}
CRASHES = {"law": "normal", "intensity": 0.001, "mean": -0.5, "sd": 0.2}  # on one path in 100


@jhmc.estimator(truths={"level": lambda model: model.theta})
def moments(x, known):
    """Estimators from rows that hold at any Feller ratio."""
    Y, T = x.variance - x.variance.mean(), x.dt * (x.variance.size - 1)
    moves, returns = np.diff(x.variance), np.diff(x.log_price)
    return {
        "level": x.variance.mean(),
        "kappa": -(moves @ Y[:-1]) / (Y @ Y) / x.dt,
        "mu": (returns.sum() + returns @ returns / 2) / T,
    }


def choosy(x, known):
    """The MLE, but for the third of the paths on which the mean variance is highest."""
    withheld = x.I1 / x.T > 0.0423
    return {k: np.where(withheld, np.nan, v) for k, v in jhmc.mle(x, known)._asdict().items()}


def cases():
    """By name: a Feller ratio, a method, and jumps."""
    rows = {"observe": "data", "every": 0.1, "estimator": moments}
    for scheme in ("implicit", "chi2", "qe", "gridfree"):
        method = {} if scheme == "gridfree" else {"scheme": scheme, "dt": 0.05}
        if scheme in ("chi2", "qe"):
            yield f"{scheme}-0.3", (0.3, rows | method, None)
        yield f"{scheme}-1", (1, method, None)
        yield f"{scheme}-50", (50, method, None)
    yield "jumps-prices", (5, {"observe": "prices", "dt": 0.05}, JUMPS)
    yield "jumps-data", (2, rows | {"dt": 0.05}, JUMPS)
    yield "rare-jumps", (2, rows | {"dt": 0.05}, CRASHES)
    yield "withheld", (2, {"estimator": choosy}, None)


def entries(sample, controls):
    measurer = Measurer(sample, Question(controls=controls))
    return {
        (output, name): measurer.entry(output, name)
        for output in sample.outputs
        if not measurer.dominated(output) or sample.done < PATHS
        for name in MEASURES
    }


def report(case, F, method, jumps):
    model = {"theta": 0.04, "kappa": 4, "mu": 0.08, "feller_ratio": F, "rho": -0.7}
    study = {"model": model, "jumps": jumps, "horizons": 10, "paths": PATHS, "seed": 1}
    with tempfile.TemporaryDirectory() as folder:
        study |= {"controls": True, "methods": {"m": method}}
        sample = jhmc.simulate(study, f"{folder}/run", workers=1).sample()
        truths, averages = entries(sample, True), entries(sample, False)
        parts = {
            (size, controls): [
                entries(sample.part(range(group * size, (group + 1) * size)), controls)
                for group in range(groups)
            ]
            for size, groups in GROUPS.items()
            for controls in (True, False)
        }
    for output in sample.outputs:
        if (output, "bias") not in truths:
            print(f"| {case} | {output} | dominated | | | | | |")
            continue
        truth, average = truths[output, "bias"], averages[output, "bias"]
        cells = [f"{truth.gain:,.0f}", f"{(truth.value - average.value) / average.mcse:.1f}"]
        for name in MEASURES:
            for size in GROUPS:
                rates = []
                for controls in (True, False):
                    own = (group[output, name] for group in parts[size, controls])
                    held = [abs(e.value - truths[output, name].value) < 1.96 * e.mcse for e in own]
                    rates.append(f"{100 * np.mean(held):.1f}")
                cells.append(" / ".join(rates))
        print(f"| {case} | {output} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    print("Each coverage, in percent, is controlled / plain.\n")
    print("| Case | Output | Gain | z | Bias, 200 | Bias, 2000 | RMSE, 200 | RMSE, 2000 |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for case, keys in cases():
        if case in sys.argv[1:] or not sys.argv[1:]:
            report(case, *keys)
