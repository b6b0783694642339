"""A study of noisy one-second prices under four estimators, beside a plain numpy Euler loop.

Run: python -m benchmarks.one_second_prices

Both sides simulate 1000 days of 23,400 returns, call the same four functions, and give each one's
bias and RMSE against the day's integrated variance. jhmc's time includes storing the run.
"""

import tempfile
import time

import numpy as np

import jhmc
from benchmarks.plain import best

PATHS, SECONDS, DAY, NOISE = 1000, 23_400, 1 / 252, 5e-4
MODEL = jhmc.Model(theta=0.04, kappa=5, mu=0.05, sigma=0.5, rho=-0.5)


# Each takes the log prices of one path, or of many as the columns of an array.
def all_rows(x):
    return np.sum(np.diff(x, axis=0) ** 2, axis=0)


def five_minutes(x):
    return all_rows(x[::300])


def two_scales(x, K=300):
    slow = np.sum((x[K:] - x[:-K]) ** 2, axis=0) / K
    share = (len(x) - K) / K / (len(x) - 1)
    return (slow - share * all_rows(x)) / (1 - share)


def bipower(x):
    sizes = np.abs(np.diff(x[::300], axis=0))
    return np.pi / 2 * np.sum(sizes[1:] * sizes[:-1], axis=0)


ESTIMATORS = [all_rows, five_minutes, two_scales, bipower]


def plain():
    m, h, rng = MODEL, DAY / SECONDS, np.random.default_rng(1)
    x, y, area = np.zeros((SECONDS + 1, PATHS)), np.full(PATHS, m.y0), 0
    for i in range(SECONDS):
        dW, dB = h**0.5 * rng.standard_normal((2, PATHS))
        root = np.sqrt(y)
        x[i + 1] = x[i] + (m.mu - y / 2) * h + root * (m.rho * dW + (1 - m.rho**2) ** 0.5 * dB)
        area += y * h
        y = np.maximum(y + m.kappa * (m.theta - y) * h + m.sigma * root * dW, 0)
    x += NOISE * rng.standard_normal(x.shape)
    errors = [estimator(x) - area for estimator in ESTIMATORS]
    return [(error.mean(), np.sqrt(np.mean(error**2))) for error in errors]


def as_estimator(formula):
    def function(x, known):
        return {"iv": formula(x.log_price)}

    function.__name__ = formula.__name__
    return jhmc.estimator(truths={"iv": lambda path: path.integrated_variance})(function)


def study(engine="auto", **keys):
    seen = {"observe": "price_only", "every": DAY / SECONDS, "noise": NOISE} | keys
    methods = {f.__name__: seen | {"estimator": as_estimator(f)} for f in ESTIMATORS}
    config = {"model": MODEL, "horizons": DAY, "paths": PATHS, "seed": 1, "methods": methods}

    def job():
        with tempfile.TemporaryDirectory() as folder:
            run = jhmc.simulate(config, folder, workers=1, engine=engine)
            return str(jhmc.table(run, measures=["bias", "rmse"]))

    return job


def main():
    jobs = {
        "plain Euler loop": plain,
        "jhmc, the default step": study(),
        "jhmc, dt = every": study(dt=DAY / SECONDS),
        "jhmc with no numba": study("numpy"),
    }
    seconds = best(jobs, clock=time.process_time)
    print("One core: seconds, ns for each price, and the plain loop's time over that")
    for name, cost in seconds.items():
        ratio = seconds["plain Euler loop"] / cost
        print(f"  {name:<24}{cost:6.2f}{1e9 * cost / PATHS / SECONDS:7.1f}{ratio:6.1f}")


if __name__ == "__main__":
    main()
