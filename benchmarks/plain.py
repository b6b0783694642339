"""Section 6 as one would first write it in batched numpy: the yardstick of the benchmarks."""

import time

import numpy as np


def plain_loop(m, paths, steps, h=0.01, jumps=False):
    """Two normals a step. With `jumps`, Figure 3's recipe: one N(0, 1) jump in a unit of time."""
    rng = np.random.default_rng(1)
    y = np.full(paths, m.y0)
    I1, I2, I4, I5 = np.zeros((4, paths))
    under_root = (1 + m.kappa * h / 2) * (2 * m.theta * m.kappa - m.sigma**2 / 2) * h
    for _ in range(steps):
        dW, dB = h**0.5 * rng.standard_normal((2, paths))
        root = np.sqrt(y)
        gain = m.mu * h + root * (m.rho * dW + (1 - m.rho**2) ** 0.5 * dB)
        if jumps:
            owner = np.repeat(np.arange(paths), rng.poisson(h, paths))
            J = rng.standard_normal(owner.size)
            gain = np.expm1(gain - y * h / 2 + np.bincount(owner, J, paths))
            gain -= np.bincount(owner, np.expm1(J), paths)
        I1 += y
        I2 += 1 / y
        I4 += gain
        I5 += gain / y
        a = m.sigma / 2 * dW + root
        y = ((a + np.sqrt(a * a + under_root)) / (2 + m.kappa * h)) ** 2
    return y, h * I1, h * I2, I4, I5


def best(jobs, repeats=3, clock=time.perf_counter):
    """The least time of each job. They take turns, so that a busy spell hits them all alike."""
    times = {name: [] for name in jobs}
    for _ in range(repeats):
        for name, job in jobs.items():
            began = clock()
            job()
            times[name].append(clock() - began)
    return {name: min(seconds) for name, seconds in times.items()}
