from pathlib import Path

import pytest

import jhmc
from jhmc.config.load import load_study
from jhmc.config.shipped import shipped
from jhmc.sampling.substeps import substeps
from jhmc.store.manifest import new_manifest
from tests.support import GRID, PAPER, config

CLEAN = """\
model:
  theta: 2
  kappa: 0.5
  mu: 1 - sqrt(e)  # café
  sigma: 0.2
  rho: -0.5
horizons: 1
paths: 4000
seed: 1
methods:
  paper: {scheme: implicit, dt: 0.001}
"""
METHOD = "{scheme: implicit, dt: 0.001}"


def cells(text, encoding="utf-8"):
    Path("study.yaml").write_bytes(text.encode(encoding))
    return load_study("study.yaml").cells


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.001", "1e-3"),
        ("0.001", "1/1000"),
        ("4000", "4e3"),
        ("-0.5", "-.5"),
        ("-0.5", '"-0.5"'),
        ("sigma: 0.2", "sigma:\t0.2\t# tabs"),
        ("horizons: 1", "horizons:\n- 1.0"),
        ("\n", "  \r\n"),
        (" ", "\N{NO-BREAK SPACE}"),
        ("model:", "---\njumps:\nmodel:"),
        (METHOD, "{<<: &grid {scheme: implicit, dt: 1}, dt: 0.001}"),
        (METHOD, "{dt: 0.001}"),
    ],
)
def test_other_spellings_give_the_same_study(old, new):
    assert cells(CLEAN.replace(old, new)) == cells(CLEAN)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_windows_editor_gives_the_same_study(encoding):
    assert cells(CLEAN.replace("\n", "\r\n"), encoding) == cells(CLEAN)


LAUGHS = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("4000", "no", ":8: paths: 'no' is not a number"),
        ("4000", "4.000", "ambiguous"),
        ("4000", "0", ":8: paths: must be greater than or equal to 1"),
        ("4000", "2.5", "not a whole number"),
        ("4000", "1e10", "1000000000"),
        ("horizons: 1", "horizons: 1:30", ":7: horizons"),
        ("horizons: 1", "horizons: 1, 2", "brackets"),
        ("horizons: 1", "horizons: [1, 1.0]", "twice"),
        ("horizons: 1", "horizons: []", "at least 1"),
        ("horizons: 1", "horizons: 1e6", "the limit is 1e+08"),
        ("horizons: 1", "horizons: 0.001", "under 2 steps"),
        ("-0.5", ".nan", ":6: model.rho"),
        ("-0.5", "0,5", "decimal point"),
        ("dt: 0.001", "dt: 0,1", "decimal point"),
        ("-0.5", "-1", "greater than -1"),
        ("-0.5", "!!python/object/apply:os.getcwd []", "no tags"),
        ("seed: 1", "seed: 1\npaths: 5", ":10: 'paths' is on line 8 too"),
        ("kappa", "kapa", ":3: model.kapa: unknown key 'kapa'; did you mean 'kappa'?"),
        ("  theta: 2\n", "", ":1: model.theta: missing"),
        ("  theta", "\ttheta", ":2: not valid YAML"),
        ("sigma: 0.2", "sigma: 1.5", ":5: model.sigma: the MLE needs"),
        ("sigma: 0.2", "sigma: 1.5", "largest valid sigma is 1.4142135623730951"),
        ("sigma: 0.2", "sigma: 0.2\n  feller_ratio: 2", "not both"),
        ("sigma: 0.2", "feller_ratio: big", "model.feller_ratio: 'big'"),
        ("implicit", "implicitt", "did you mean 'implicit'"),
        ("implicit", "gridfree", "methods.paper.dt: this key needs a grid"),
        (METHOD, "{scheme: gridfree, i3: ito}", "i3: this key needs a grid"),
        (METHOD, "{scheme: gridfree, observe: prices}", "prices needs a grid"),
        (METHOD, "{scheme: chi2}", "dt: missing"),
        (METHOD, "{dt: 0.1, steps: 3}", "is for gridfree"),
        (METHOD, "{dt: 0.1, observe: data}", "every: missing"),
        (METHOD, "{dt: 0.1, every: 0.5}", "only for"),
        (METHOD, "{dt: 0.2, every: 0.5, observe: data}", "does not divide every"),
        (METHOD, "{every: 0.5, observe: data}", "under 20 steps"),
        ("sigma: 0.2", "sigma: 1e-9", "rounding would decide"),
        (METHOD, "implicit", "expected keys with values"),
        ("dt: 0.001", "dt: 0.3", "A step that fits is 1/3"),
        ("seed: 1", "jumps: {law: normal, intensity: 1e9, sd: 1}", "jumps a step"),
        ("seed: 1", "jumps: {law: kow}", "did you mean 'kou'"),
        ("seed: 1", "jumps: {law: kou, intensity: 1}", "jumps.p_up: missing"),
        ("seed: 1", "sweep: {model.sigma: [0.2, 1.5]}", "(where model.sigma = 1.5)"),
        ("seed: 1", "sweep: {model.sigmma: [0.2]}", ":9: model.sigmma: unknown key"),
        ("seed: 1", "sweep: {methods.other.dt: [0.1]}", "names no method"),
        ("seed: 1", "sweep: {model.sigma: [0.1, 1e-1]}", "twice"),
        (
            "seed: 1",
            f"sweep: {{seed: {list(range(200))}, paths: {list(range(200))}}}",
            "40,000 cells",
        ),
        ("seed: 1", "seed: " + "[" * 5000, "nest"),
        ("seed: 1\n", LAUGHS, "at most 100,000 values"),
        ("seed: 1", "#" * 1_000_001, "at most 1,000,000 bytes"),
        ("seed: 1", "---\nseed: 1", "second document"),
        (CLEAN, "", "expected the keys"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_input_is_refused_with_its_cause(jhmc_cli, old, new, said):
    text = CLEAN.replace(old, new)
    if "1e9" in new:
        text = text.replace("0.001}", "0.001, observe: prices}")
    Path("study.yaml").write_text(text, encoding="utf-8")
    status, out, error = jhmc_cli("simulate", "study.yaml")
    assert (status, out) == (2, "")
    assert error.startswith("Error: study.yaml")
    assert said in error
    assert error.count("\n") == 1
    assert not Path("results").exists()


def test_steps_are_counted_despite_rounding():
    study = load_study(config(horizons=0.07))
    assert study.jobs(*study.cells)["paper"].sampler.steps == 7


def test_defaults_follow_the_swept_values():
    model = {key: value for key, value in PAPER.items() if key != "y0"}
    sweep = {"model.theta": [1, 3], "model.feller_ratio": [2], "methods.a.b.every": [0.5, 0.25]}
    study = load_study(config(model, 10, sweep=sweep, **{"a.b": {"observe": "data"}}))
    last = study.cells[-1].setting
    assert (last.model.y0, last.model.feller_ratio) == pytest.approx((3, 2))
    assert last.methods["a.b"].dt == 0.25 / substeps("chi2", last.model, 0.25)


def test_a_method_that_a_swept_key_leaves_alone_is_one_job():
    sweep = {"methods.paper.dt": [0.1, 0.01], "jumps.intensity": [1, 2], "model.s0": [1, 2]}
    methods = {"paper": GRID, "free": {}, "prices": GRID | {"observe": "prices"}}
    study = load_study(
        config(horizons=10, sweep=sweep, jumps={"law": "normal", "sd": 1}, **methods)
    )
    # The grids are compared with the job that `free` has already.
    assert (len(study.cells), len(new_manifest(study, "")[1])) == (8, 2 + 1 + 2)


def test_setting_a_swept_key_pins_it():
    (cell,) = load_study("feller", ["model.sigma=0.5", "horizons=[20, 10]"]).cells
    assert (cell.setting.model.sigma, cell.setting.horizons) == (0.5, (10, 20))
    with pytest.raises(jhmc.InputError, match=r"with `overrides`: model\.kappa"):
        load_study("feller", ["model.kappa=-1"])


def test_discrete_data_may_break_the_feller_condition():
    model, method = PAPER | {"sigma": 3}, {"observe": "data", "every": 0.01}
    assert load_study(config(model, m=method)).cells
    for refused in (method | {"scheme": "implicit"}, GRID, {}):
        with pytest.raises(jhmc.InputError, match="chi2"):
            load_study(config(model, m=refused))


def test_init_copies_valid_configs_and_keeps_edits(jhmc_cli):
    assert jhmc_cli("init")[0] == 0
    for plugin in Path("configs").glob("*.py"):
        jhmc.load_plugin(plugin)
    for name in shipped():
        assert load_study(f"configs/{name}.yaml").cells == load_study(name).cells
    Path("configs/critical.yaml").write_text("mine")
    assert jhmc.init() == []
    assert Path("configs/critical.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("method", "scheme"),
    [
        ({}, "gridfree"),
        ({"dt": 0.01}, "implicit"),
        ({"dt": 0.01, "observe": "prices"}, "implicit"),
        ({"observe": "data", "every": 0.01}, "chi2"),
        ({"observe": "price_only", "every": 0.01, "dt": 0.005}, "chi2"),
        ({"observe": "data", "every": 0.01, "scheme": "implicit"}, "implicit"),
    ],
)
def test_observations_are_of_exact_paths_unless_a_scheme_is_named(method, scheme):
    (cell,) = load_study(config(m=method)).cells
    assert cell.setting.methods["m"].scheme == scheme
