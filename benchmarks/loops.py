"""jhmc's samplers beside a plain numpy loop and three libraries, on the paper's own jobs.

Run: pip install -r benchmarks/requirements.txt && python -m benchmarks.loops

jhmc is timed through `jhmc.simulate`, so its figures include checking and storing the run. The
libraries do less: each only simulates the model, and none gives ∫du/Y or the MLE.
"""

import tempfile
import time
from importlib.util import find_spec

import numba
import numpy as np
import psutil

import jhmc
from benchmarks.plain import best, plain_loop
from jhmc.config.load import load_study
from jhmc.sampling.gridfree.sampler import GridFree

PATHS, STEPS, H = 4000, 30_000, 0.01
PEER_STEPS = 3000  # their cost is linear in the steps, and PyFENG keeps whole paths
M = load_study("subcritical").cells[0].setting.model


def sdepy_job():
    import sdepy

    process = sdepy.full_heston_process(
        paths=PATHS, steps=PEER_STEPS, x0=M.s0, mu=M.mu, sigma=1, y0=M.y0,
        theta=M.theta, k=M.kappa, xi=M.sigma, rho=M.rho,
    )  # fmt: skip
    return lambda: process(timeline=(0, PEER_STEPS * H))


def pyfeng_job(scheme):
    import pyfeng

    model = pyfeng.HestonMcAndersen2008(
        M.y0, M.sigma, M.rho, M.kappa, M.theta, n_path=PATHS, dt=H, rn_seed=1, antithetic=False
    )
    model.scheme = scheme
    return lambda: model.cond_spot_sigma(PEER_STEPS * H, M.y0)


def diffrax_job():
    import diffrax
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    mix = jnp.array([[M.sigma, 0], [M.rho, (1 - M.rho**2) ** 0.5]])

    def path(key):
        terms = diffrax.MultiTerm(
            diffrax.ODETerm(
                lambda t, x, _: jnp.array([M.kappa * (M.theta - x[0]), M.mu - x[0] / 2])
            ),
            diffrax.ControlTerm(
                lambda t, x, _: jnp.sqrt(jnp.abs(x[0])) * mix, diffrax.UnsafeBrownianPath((2,), key)
            ),
        )
        return diffrax.diffeqsolve(
            terms, diffrax.Euler(), 0, PEER_STEPS * H, H, jnp.array([M.y0, 0.0]),
            max_steps=PEER_STEPS + 1, adjoint=diffrax.ForwardMode(),
        ).ys  # fmt: skip

    solve, keys = jax.jit(jax.vmap(path)), jax.random.split(jax.random.key(1), PATHS)
    return lambda: solve(keys).block_until_ready()


@numba.njit
def normals(rng, n):
    z = np.empty(1000)
    for _ in range(n // 1000):
        for i in range(1000):
            z[i] = rng.standard_normal()
    return z


def main(folder):
    def run(config, engine="numba", workers=1, **overrides):
        options = {"engine": engine, "workers": workers, "overrides": overrides}
        return lambda: jhmc.simulate(config, folder, overwrite=True, advise=False, **options)

    print("Two cores over one, in wall time")
    for engine, paths in [
        ("numba", PATHS),
        ("numba", 10 * PATHS),
        ("numpy", PATHS),
        ("numpy", 5 * PATHS),
    ]:
        t = best({n: run("subcritical", engine, n, paths=paths) for n in (1, 2)})
        print(f"  {engine}, {paths:>6} paths  {t[1]:6.2f} s {t[2]:6.2f} s  {t[1] / t[2]:5.2f}")

    if hasattr(psutil.Process, "cpu_affinity"):  # jax would spread over the cores
        psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[:1])
    rng = np.random.Generator(np.random.SFC64(1))
    peers = {
        "sdepy": sdepy_job,
        "pyfeng (default)": lambda: pyfeng_job(4),
        "pyfeng (Euler)": lambda: pyfeng_job(0),
        "diffrax": diffrax_job,
    }
    peers = {name: job() for name, job in peers.items() if find_spec(name.split()[0])}
    jobs = {
        "plain loop": lambda: plain_loop(M, PATHS, STEPS),
        "jhmc, numpy": run("subcritical", "numpy"),
        "jhmc, numba": run("subcritical"),
        "one normal, numba": lambda: normals(rng, PATHS * STEPS),
    }
    seconds = best(jobs | peers, clock=time.process_time)
    ns = {k: 1e9 * t / PATHS / (PEER_STEPS if k in peers else STEPS) for k, t in seconds.items()}
    show("The subcritical job", ns)
    jobs = {
        "plain loop": lambda: plain_loop(M, 2000, STEPS, jumps=True),
        "jhmc, numpy": run("jumps", "numpy"),
        "jhmc, numba": run("jumps"),
    }
    show(
        "Figure 3's job",
        {k: 1e9 * t / 2000 / STEPS for k, t in best(jobs, clock=time.process_time).items()},
    )

    critical, free = load_study("critical").cells[0].setting.model, {"free": {}}
    t = best(
        {T: run("critical", methods=free, horizons=T, paths=4e6) for T in (300, 30_000)}
        | {"tables": lambda: GridFree(critical, [300])},
        clock=time.process_time,
    )
    grid = seconds["jhmc, numba"]
    print(f"Without a grid, beside the compiled loop's {1e6 * grid / PATHS:.0f} µs a path")
    for T in (300, 30_000):
        cost = t[T] / 4e6
        print(f"  T = {T:<6} {1e9 * cost:5.0f} ns a path, 1/{grid / PATHS / cost:.0f} of that")
    print(f"  its table  {t['tables']:.3f} s, {t['tables'] / grid:.2f} of the loop's {PATHS} paths")


def show(title, ns):
    print(f"{title}, one core: ns a path and step, plain over it, it over compiled")
    for name, cost in ns.items():
        print(
            f"  {name:<18}{cost:6.1f}{ns['plain loop'] / cost:7.2f}{cost / ns['jhmc, numba']:7.2f}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
