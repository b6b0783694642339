"""How often the forecast's quantiles are breached at the true parameters, and what it costs.

Run: python -m benchmarks.forecasts [--series 4000]
     python -m benchmarks.forecasts --speed

Each series is one year of daily prices. It is filtered at the true parameters, and the forecast is
set against the next ten days of the same path.
"""

import argparse
import time

import numpy as np

import jhmc
from benchmarks.slow.series import real_prices

MARKET = {"theta": 0.04, "kappa": 4, "mu": 0.08, "sigma": 0.4, "rho": -0.7}
PRICE_JUMPS = {"intensity": 3, "jump_mean": -0.04, "jump_sd": 0.04}
CASES = {
    "Market": MARKET | PRICE_JUMPS,
    "No jumps, F = 0.5": MARKET | {"sigma": 0.8, "intensity": 0},
    "Variance jumps": {"theta": 0.02, "kappa": 6, "mu": 0.1, "sigma": 0.3, "rho": -0.6}
    | {"intensity": 1.5, "jump_mean": -0.03, "jump_sd": 0.035, "variance_jump_mean": 0.05},
}
LEVELS, STEPS, PAST = (0.01, 0.05), (1, 10), 252
CONFIG_KEYS = {
    "intensity": "intensity",
    "jump_mean": "mean",
    "jump_sd": "sd",
    "variance_jump_mean": "variance_mean",
}


def log_prices(parameters, series, days, seed):
    model = {name: parameters[name] for name in MARKET} | {"y0": "stationary"}
    config = {"model": model, "horizons": [days / 252], "paths": 2, "seed": seed}
    if parameters["intensity"]:
        law = {key: parameters[name] for name, key in CONFIG_KEYS.items() if name in parameters}
        config["jumps"] = {"law": "normal", **law}
    return [path.log_S for path in jhmc.sample_paths(config, series, every=1 / 252)]


def breaches(parameters, series, seed):
    """The share of series below each quantile, by steps and level."""
    below = []
    for log_price in log_prices(parameters, series, PAST + max(STEPS), seed):
        past = log_price[: PAST + 1]
        result = jhmc.estimate(past, log=True, dt=1 / 252, fix=parameters, trust_units=True)
        returns = log_price[PAST:] - past[-1]
        below.append([returns[n] < result.forecast(n).quantile(LEVELS) for n in STEPS])
    return np.mean(below, axis=0)


def speed():
    def milliseconds(call):
        times = []
        for _ in range(5):
            began = time.process_time()
            call()
            times.append(time.process_time() - began)
        return 1000 * np.median(times)

    for jumps in ("price", "both"):
        result = jhmc.estimate(real_prices()["S&P 500"], jumps=jumps, intervals=False)
        for steps in (1, 10, 252, 2520):
            taken = milliseconds(lambda r=result, n=steps: r.forecast(n).shortfall(LEVELS))
            print(f"jumps={jumps}, {steps} steps: two quantiles and shortfalls, {taken:.1f} ms")
        for steps, paths in ((252, 1000), (252, 10_000), (10, 100_000)):
            taken = milliseconds(lambda r=result, n=steps, m=paths: r.scenarios(n, m, seed=1))
            print(f"jumps={jumps}, {paths:,} scenarios of {steps} steps: {taken:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=4000)
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    if options.speed:
        return speed()
    errors = [100 * np.sqrt(p * (1 - p) / options.series) for p in LEVELS]
    print("| Steps, level |", " | ".join(f"{n}, {p:.0%}" for n in STEPS for p in LEVELS), "|")
    for seed, (name, parameters) in enumerate(CASES.items()):
        shares = breaches(parameters, options.series, seed)
        print(f"| {name} |", " | ".join(f"{100 * x:.2f}" for x in shares.flat), "|", flush=True)
    print("| Standard error |", " | ".join(f"{x:.2f}" for x in errors * len(STEPS)), "|")


if __name__ == "__main__":
    main()
