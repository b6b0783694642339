"""However a plug-in draws, its draws are reproducible and independent by path, or it is refused."""

import json
import random
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

import jhmc
from tests.plugins.support import WEEKLY, nothing_loaded, study  # noqa: F401
from tests.support import ENVIRONMENT, assert_same_export, exported, start

pytestmark = pytest.mark.usefixtures("nothing_loaded")

HEAD = """
import functools, itertools, os, random, time
from random import random as uniform
from typing import Literal
import numpy as np
from numpy.random import rand
from scipy import stats
import jhmc
"""
# Each is uniform on [0, 1].
WAYS = {
    "own": "rng.random()",
    "module": "RNG.random()",
    "second": "Holder.generators['pcg'].random()",
    "bound": "DRAW()",
    "legacy": "LEGACY.rand()",
    "frozen": "LAW.rvs()",
    "frozen_own": "SEEDED_LAW.rvs()",
    "scipy": "stats.uniform.rvs()",
    "numpy": "np.random.choice(2**30) / 2**30",
    "imported": "rand()",
    "python": "random.random()",
    "python_imported": "uniform()",
    "python_own": "PYTHON.random()",
    "beside": "beside.draw()",
    "late": "late_draw()",
}
BESIDE = "import numpy as np\nRNG = np.random.default_rng(0)\ndraw = lambda: RNG.random()\n"
EVERY_WAY = f"""{HEAD}
import beside
RNG, LEGACY, PYTHON = np.random.default_rng(0), np.random.RandomState(0), random.Random(0)
DRAW = np.random.default_rng().random
LAW, SEEDED_LAW = stats.uniform(), stats.uniform()
SEEDED_LAW.random_state = 0

class Holder:
    generators = {{"pcg": np.random.default_rng(0)}}

@functools.cache
def table(n):
    return np.random.default_rng(1).random(n) if n < 3 else table(n - 1)

@jhmc.observer
def jittered(path):
    return jhmc.Observed(np.array([rand(), RNG.random()]), None, path.T)

@jhmc.estimator
def draws(x, known, rng, pause=0):
    from late import draw as late_draw
    time.sleep(pause)
    seen = {{"observer": x.log_price[0], "observer_own": x.log_price[1] + 0 * table(5)[0]}}
    return seen | {{{", ".join(f"{name!r}: {way}" for name, way in WAYS.items())}}}
"""


def files(pause=0, paths=400):
    Path("code").mkdir(exist_ok=True)
    Path("code/mine.py").write_text(EVERY_WAY)
    Path("code/beside.py").write_text(BESIDE)
    Path("code/late.py").write_text(BESIDE)
    method = {"observe": "jittered", "every": 1, "estimator": "draws", "options": {"pause": pause}}
    Path("study.yaml").write_text(json.dumps(study(paths, m=method)))
    return "simulate", "study.yaml", "--plugin", "code/mine.py"


def independent(draws):
    """Uniform, with no repeats, and uncorrelated between the ways and from path to path."""
    n = draws.shape[1]
    correlations = np.corrcoef([*draws[:, 1:], *draws[:, :-1]]) - np.eye(2 * len(draws))
    centred = np.abs(draws.mean(axis=1) - 0.5).max() < 4.5 / np.sqrt(12 * n)
    return (
        len(np.unique(draws)) == draws.size and centred and np.abs(correlations).max() < 5 / n**0.5
    )


def test_every_way_is_independent_and_does_not_depend_on_the_chunks():
    jhmc.load_plugin(files()[3])
    states = np.random.get_state()[1].copy(), random.getstate()  # noqa: NPY002
    whole = jhmc.simulate("study.yaml", "whole", workers=1)
    np.testing.assert_equal((np.random.get_state()[1], random.getstate()), states)  # noqa: NPY002
    draws = np.array(list(whole.sample().estimates.values()))
    assert draws.shape == (len(WAYS) + 2, 400)
    assert independent(draws)
    assert not independent(draws[:, np.arange(400) % 250])
    for paths in (7, 150, 400):
        grown = jhmc.simulate("study.yaml", "grown", overrides={"paths": paths}, workers=1)
    assert_same_export(whole, grown)
    other = jhmc.simulate("study.yaml", "other", overrides={"seed": 2, "paths": 5}, workers=1)
    assert not np.isin(list(other.sample().estimates.values()), draws).any()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_nor_on_the_workers_a_cluster_or_a_kill():
    files(pause=0.01, paths=200)
    script = "import jhmc, sys\njhmc.load_plugin('code/mine.py')\n"
    script += "jhmc.simulate('study.yaml', sys.argv[1], **eval(sys.argv[2]))"
    Path("script.py").write_text(script)

    def study_in(out, **options):
        return start(out, options, module="script")

    killed = study_in("run", workers=1)
    while not list(Path().glob("run/chunks/*/0*.npz")):
        assert killed.poll() is None, killed.communicate()
        time.sleep(0.01)
    killed.kill()
    killed.communicate()
    assert jhmc.Run("run").sample().done < 200
    assert study_in("run", workers=1).communicate() == ("", "")
    assert study_in("two", workers=2).communicate() == ("", "")  # nor that it cannot be sent
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with LocalCluster(n_workers=1, **options) as cluster:
        sent = study_in("dask", scheduler=cluster.scheduler_address)
        assert sent.wait() == 0, sent.communicate()
    assert_same_export("run", "two")
    assert_same_export("run", "dask")
    assert independent(np.array(list(jhmc.Run("two").sample().estimates.values())))


def test_another_threads_draws_from_random_change_nothing():
    def mine(x, known, disturbed):
        if disturbed:
            other = threading.Thread(target=lambda: random.random())
            other.start()
            other.join()
        return {"u": random.random()}

    methods = {f"m{k}": WEEKLY | {"estimator": mine, "options": {"disturbed": k}} for k in (0, 1)}
    calm, disturbed = jhmc.simulate(study(5, **methods), "run", workers=1).samples()
    np.testing.assert_array_equal(calm.estimates["u"], disturbed.estimates["u"])


@pytest.mark.slow
def test_an_installed_packages_generator_is_seeded_on_the_workers_too():
    info = Path("site-packages/mine-1.dist-info")
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[jhmc.estimators]\nnoise = theirs:noise\n")
    function = "import time\ndef noise(x, known):\n    time.sleep(0.01)\n    return {'u': draw()}"
    Path("site-packages/theirs.py").write_text(BESIDE + function)
    Path("study.yaml").write_text(json.dumps(study(250, m=WEEKLY | {"estimator": "noise"})))
    folder = Path("site-packages").absolute()
    environment = ENVIRONMENT | {"PYTHONPATH": f"{ENVIRONMENT['PYTHONPATH']}:{folder}"}
    process = start("simulate", "study.yaml", "--workers", 2, "--out", "run", env=environment)
    assert process.wait() == 0, process.communicate()
    assert len(set(exported("run")["u"])) == 250


@pytest.mark.parametrize("method", [{}, {"dt": 0.1}])
def test_a_function_of_many_paths_is_seeded_too(method):
    generator = np.random.default_rng(0)

    def noise(x, known):
        return {"a": generator.random(x.Y_T.size), "b": np.random.rand(x.Y_T.size)}  # noqa: NPY002

    whole = jhmc.simulate(study(500, m=method | {"estimator": noise}), "whole", workers=1)
    for paths in (50, 130, 500):
        grown = jhmc.simulate(study(paths, m=method | {"estimator": noise}), "grown", workers=2)
    assert_same_export(whole, grown)
    assert independent(np.array(list(whole.sample().estimates.values())))


def simulate(top, body, method=WEEKLY):
    function = (
        f"@jhmc.estimator\ndef mine(x, known, rng, seed=3):\n    {body}\n    return {{'u': u}}"
    )
    Path("mine.py").write_text(f"{HEAD}{top}\n{function}")
    jhmc.load_plugin("mine.py")
    return jhmc.simulate(study(4, m=method | {"estimator": "mine"}), "run", workers=1)


NUMBA = "import numba\n@numba.njit\ndef f():\n  np.random.seed(0)\n  return np.random.rand()"
FIXED, UNSEEDED, UNREPEATABLE = "same draws on every path", "in every run", "called again"


@pytest.mark.parametrize("method", [WEEKLY, {}], ids=["series", "statistics"])
@pytest.mark.parametrize(
    ("top", "body", "said"),
    [
        ("", "u = np.random.default_rng(0).random()", FIXED),
        ("", "np.random.seed(seed); u = rand()", FIXED),
        ("", "u = random.Random(seed + 1).random()", FIXED),
        ("", "u = stats.norm.rvs(random_state=42)", FIXED),
        ("def f(s):\n  return np.random.RandomState(s).rand()", "u = f(s=1)", FIXED),
        ("", "u = np.random.default_rng().integers(2) * 0", UNSEEDED),
        ("", "u = os.urandom(6)[0] + random.SystemRandom().random()", UNREPEATABLE),
        ("", "u = np.random.default_rng(time.time_ns()).random()", UNREPEATABLE),
        ("R = np.random.default_rng(0)", "u = R.spawn(1)[0].random()", UNREPEATABLE),
        ("N = itertools.count()", "u = np.random.default_rng(next(N)).random()", UNREPEATABLE),
        ("Q = stats.qmc.Sobol(1)", "u = Q.random(1)[0, 0]", UNREPEATABLE),
        ("f = functools.cache(lambda: rand())", "u = f()", "keeps random draws"),
        (NUMBA, "u = f()", "numba's own generator"),
    ],
)
def test_what_cannot_be_seeded_is_refused(method, top, body, said):
    with pytest.raises(jhmc.InputError, match=said):
        simulate(top, body, method)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("top", "body"),
    [
        ("", "s = rng.integers(2**32)\n    u = np.random.default_rng(s).random()"),
        ("", "u = (rng or np.random.default_rng(0)).random()"),
        ("", "u = stats.norm.rvs(random_state=rng)"),
        ("TABLE = rand(3)", "u = TABLE[0] + x.variance[1]"),
        (
            "@functools.cache\ndef f(seed):\n  return np.random.default_rng(seed).random()",
            "u = f(seed=1) + x.variance[1]",
        ),
    ],
)
def test_sound_uses_of_a_seed_run_and_resume(top, body):
    first = simulate(top, body).sample().estimates["u"]
    assert len(set(first)) == 4
    np.testing.assert_array_equal(simulate(top, body).sample().estimates["u"], first)


@pytest.mark.parametrize(
    "sizes", ["rand(n)", "RNG.random(n)", "np.random.default_rng(1).random(n)", "LAW.rvs(n)"]
)
def test_a_jump_law_must_draw_from_its_rng(sizes):
    Path("law.py").write_text(
        f"{HEAD}RNG, LAW = np.random.default_rng(), stats.uniform()\n"
        "class Mine(jhmc.CompoundPoisson):\n"
        "    law: Literal['mine'] = 'mine'\n"
        f"    def sizes(self, rng, n):\n        return {sizes} / 10"
    )
    jhmc.load_plugin("law.py")
    prices = {"dt": 0.1, "observe": "prices"}
    with pytest.raises(jhmc.InputError, match="`rng`"):
        jhmc.simulate(study(m=prices, jumps={"law": "mine", "intensity": 1}), "run")
    assert not Path("run").exists()
