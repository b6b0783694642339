"""The sentences that say what a table or a figure is of."""

from collections.abc import Iterator, Sequence
from typing import Any

from jhmc.analysis.measures import MEASURES
from jhmc.analysis.run import Run
from jhmc.analysis.summary import Row
from jhmc.config.setting import Setting
from jhmc.model.parameters import PARAMETERS
from jhmc.report.names import SYMBOLS, Names, equation, number, symbol
from jhmc.typeset.words import Symbol, Text, joined, listed, visible

ERRORS = "Monte Carlo standard errors (MCSEs) are in parentheses."


def measure_title(name: str, first: bool = True) -> Text:
    measure = MEASURES[name]
    lower = not first and not measure.title.startswith("Kolmogorov")
    title = measure.title[0].lower() + measure.title[1:] if lower else measure.title
    return (title, " (", Symbol(*measure.formula), ")") if measure.formula else title


def less(versus: str | None) -> Text:
    return f", less that of {visible(versus)}, paired by path" if versus else ""


def design(runs: Sequence[Run], rows: Sequence[Row], names: Names) -> Text:
    """The model, all that is fixed in these rows, and the number of paths."""
    cells = {(row.run, *list(row.keys.values())[:-2]) for row in rows}
    settings = [c.setting for r in runs for c in r.cells if (r.name, *c.values.values()) in cells]
    fixed = {key: values[0] for key, values in names.values.items() if len(values) == 1}
    said = ("model.", "jumps.", "run", "method", "parameter", "measure", "paths")
    others = {k: v for k, v in fixed.items() if k.startswith("methods.") or not k.startswith(said)}
    method = ("method ", names.full("method", fixed["method"])) if "method" in fixed else ""
    planned = sorted({row.planned for row in rows})
    paths = " to ".join(dict.fromkeys(f"{n:,}" for n in (planned[0], planned[-1])))
    stated = list(_model(settings, "model.feller_ratio" in fixed))
    model = "Heston model", (" with ", listed(stated)) if stated else ""
    parts = [model, _jumps(settings), names.phrase(others), method]
    return joined([*parts, f"{paths} path{'s' * (planned[-1] > 1)}"], "; ")


def _model(settings: list[Setting], by_feller_ratio: bool) -> Iterator[Text]:
    models = [setting.model for setting in settings]

    def constant(name: str) -> bool:
        return len({number(getattr(model, name), 10) for model in models}) == 1

    for name in filter(constant, PARAMETERS):
        yield _equation(name, getattr(models[0], name))
    if constant("feller_ratio") and (
        by_feller_ratio or models[0].critical or not constant("sigma")
    ):
        yield _equation("feller_ratio", models[0].feller_ratio)
    if all(model.stationary for model in models):
        yield "a stationary start"
    elif len({model.y0 for model in models}) == 1:
        yield _equation("y0", models[0].y0)
    elif all(model.y0 == model.theta for model in models):
        yield equation(SYMBOLS["y0"], SYMBOLS["theta"])


def _jumps(settings: list[Setting]) -> Text:
    laws = [setting.plain()["jumps"] for setting in settings if setting.jumps]
    if not laws:
        return ""
    laws = [law | law.get("arguments", {}) for law in laws]
    shared = {k: v for k, v in laws[0].items() if all(law.get(k) == v for law in laws)}
    name = str(shared.get("name") or shared.get("law", ""))
    name = "Kou" if name == "kou" else visible(name).replace("_", " ")
    keys = [_equation(k, v) for k, v in shared.items() if isinstance(v, int | float)]
    return joined([name, "jumps", ("with ", listed(keys)) if keys else ""], " ")


def _equation(name: str, value: Any) -> Text:
    return equation(symbol(name), number(value))
