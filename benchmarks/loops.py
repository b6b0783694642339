"""jhmc's samplers beside a plain numpy loop and four libraries, on the paper's own jobs.

Run: pip install -r benchmarks/requirements.txt && python -m benchmarks.loops [PART...]
The parts are peers, prices, daily, gridfree and cores.

jhmc is timed through `jhmc.simulate`, so its figures include checking and storing the run. The
libraries do less: each only simulates the model, and none gives ∫du/Y or the MLE.
"""

import sys
import tempfile
import time
from importlib.util import find_spec

import numpy as np
import psutil

import jhmc
from benchmarks.plain import best, plain_loop
from jhmc.config.load import load_study
from jhmc.sampling.grid import Grid
from jhmc.sampling.gridfree.sampler import GridFree
from jhmc.sampling.loops import compiled
from jhmc.sampling.paths import observe
from jhmc.sampling.streams import Role, Variate
from jhmc.sampling.substeps import substeps
from jhmc.sampling.walk import BATCH

PATHS, STEPS, H = 4000, 30_000, 0.01
PEER_STEPS = 3000  # their cost is linear in the steps, and some keep whole paths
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


def stochastic_rs_job():
    """Y alone, a path at a time: its batch form is no faster on one core."""
    import stochastic_rs

    process = stochastic_rs.PyCir(
        M.kappa, M.theta, M.sigma, PEER_STEPS + 1, x0=M.y0, t=PEER_STEPS * H, seed=1
    )
    return lambda: [process.sample()[-1] for _ in range(PATHS)]


def normals_job():
    fill = compiled.source(Variate(Role.W, "standard_normal"), 1, range(1))
    out = np.empty((PEER_STEPS // 10, 80))
    return lambda: [fill(out) for _ in range(PATHS * PEER_STEPS // out.size)]


def run(config, engine="numba", workers=1, **overrides):
    def job():
        with tempfile.TemporaryDirectory() as folder:
            options = {"engine": engine, "workers": workers, "overrides": overrides}
            jhmc.simulate(config, folder, **options)

    return job


def show(title, jobs):
    """`jobs` has each one's function, and its paths times its steps."""
    seconds = best({name: job for name, (job, _) in jobs.items()}, clock=time.process_time)
    ns = {name: 1e9 * seconds[name] / work for name, (_, work) in jobs.items()}
    print(f"{title}, one core: ns a path and step, and that over the compiled loop's")
    for name, cost in ns.items():
        print(f"  {name:<22}{cost:6.1f}{cost / ns['jhmc, numba']:7.1f}", flush=True)


def peers():
    others = {
        "stochastic_rs": stochastic_rs_job,
        "pyfeng (Euler)": lambda: pyfeng_job(0),
        "pyfeng (default)": lambda: pyfeng_job(4),
        "diffrax": diffrax_job,
        "sdepy": sdepy_job,
    }
    whole, short = PATHS * STEPS, PATHS * PEER_STEPS
    jobs = {
        "one normal, compiled": (normals_job(), short),
        "jhmc, numba": (run("subcritical"), whole),
        "jhmc, numpy": (run("subcritical", "numpy"), whole),
        "plain loop": (lambda: plain_loop(M, PATHS, PEER_STEPS), short),
    }
    jobs |= {name: (job(), short) for name, job in others.items() if find_spec(name.split()[0])}
    show("Table 1's job", jobs)


def prices():
    jobs = {
        "jhmc, numba": (run("jumps"), 2000 * STEPS),
        "jhmc, numpy": (run("jumps", "numpy"), 2000 * STEPS),
        "plain loop": (lambda: plain_loop(M, 2000, PEER_STEPS, jumps=True), 2000 * PEER_STEPS),
    }
    show("Figure 3's job", jobs)


def daily():
    print("Daily rows of the market model, with its jumps: substeps, and ns a row in each loop")
    market = load_study("market").cells[0].setting
    keys = market.model.model_dump(exclude={"sigma"})
    for scheme, F in [("implicit", 2), *(("chi2", F) for F in (50, 2, 1, 0.5, 0.1, 0.02))]:
        m, ns = jhmc.Model(**keys, feller_ratio=F), []
        k = substeps(scheme, m, 1 / 252)
        for engine, T, paths in [("numba", 20, 400), ("numpy", 1, BATCH["numpy"])]:
            grid = Grid(m, market.jumps, scheme, 1 / 252 / k, 1, engine)

            def job(grid=grid, T=T, paths=paths):
                for _ in observe(grid, T, 1 / 252, range(paths)):
                    pass

            ns.append(1e9 * best({0: job}, clock=time.process_time)[0] / (252 * T * paths))
        print(f"  {scheme:<9} F = {F:<5}{k:4}{ns[0]:7.0f}{ns[1]:7.0f}", flush=True)


def gridfree():
    critical, free = load_study("critical").cells[0].setting.model, {"free": {}}
    t = best(
        {T: run("critical", methods=free, horizons=T, paths=2e6) for T in (300, 30_000)}
        | {"tables": lambda: GridFree(critical, [300]), "grid": run("subcritical")},
        clock=time.process_time,
    )
    grid = t["grid"] / PATHS
    print(f"Without a grid, beside the compiled loop's {1e6 * grid:.0f} µs a path")
    for T in (300, 30_000):
        cost = t[T] / 2e6
        print(f"  T = {T:<6} {1e9 * cost:5.0f} ns a path, 1/{grid / cost:.0f} of that")
    print(f"  its table  {t['tables']:.3f} s, or {t['tables'] / grid:.0f} of the loop's paths")


def cores():
    print("Two cores over one, in wall time")
    for engine, name, paths in [
        ("numba", "subcritical", 5 * PATHS),
        ("numba", "jumps", 2 * PATHS),
        ("numpy", "subcritical", 2 * PATHS),
    ]:
        t = best({n: run(name, engine, n, paths=paths) for n in (1, 2)})
        print(
            f"  {engine}, {name:<12}{paths:>6} paths {t[1]:6.2f} s {t[2]:6.2f} s {t[1] / t[2]:5.2f}"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cores, peers, prices, daily, gridfree)}
    for name in sys.argv[1:] or parts:
        if name == "peers" and hasattr(psutil.Process, "cpu_affinity"):  # jax would spread out
            psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[:1])
        parts[name]()
