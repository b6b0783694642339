"""The sentences that say what a table or a figure is of."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from jhmc.analysis.errors import BOUNDARY
from jhmc.analysis.given import Condition
from jhmc.analysis.measures import MEASURES
from jhmc.analysis.question import Question
from jhmc.analysis.run import Run
from jhmc.analysis.summary import Row
from jhmc.config.method import Method
from jhmc.config.setting import Setting
from jhmc.config.study import Value, show
from jhmc.model.parameters import PARAMETERS
from jhmc.report import spacing
from jhmc.report.names import SYMBOLS, Names, equation, number, symbol
from jhmc.typeset.words import Symbol, Text, joined, listed, visible

ERRORS = "Monte Carlo standard errors (MCSEs) are in parentheses."

_OBSERVED = {
    "brownian": "the variance and both Brownian motions",
    "prices": "the price, the variance and the jumps",
    "data": "the price and the variance",
    "price_only": "the price alone",
}
_OF_THE_OBSERVER = ("observe", "observer_options", "every", "noise")  # a method's keys
_COMPARISONS = {"<=": "≤", ">=": "≥", "==": "="}


def measure_title(name: str, first: bool = True, rows: Iterable[Row] = ()) -> Text:
    """`rows` tell the level of a test. Unless it comes `first`, it starts in lower case."""
    measure = MEASURES[name]
    title = measure.title
    if not first and not title.startswith(("Kolmogorov", "CPU")):
        title = title[0].lower() + title[1:]
    if tests := [row for row in rows if row.measure == name and row.alpha]:
        of = " of the boundary test" if all(row.parameter == BOUNDARY for row in tests) else ""
        return f"{title}{of} at the {percent(tests[0].alpha or 0)} level"
    return (title, " (", Symbol(*measure.formula), ")") if measure.formula else title


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def less(rows: Sequence[Row]) -> str:
    """What follows a measure's title, where the rows are differences between methods."""
    if (versus := rows[0].versus) is None:
        return ""
    paired = ", paired by path" if all(row.paired for row in rows) else ""
    return f", less that of {visible(versus)}{paired}"


def stated_conditions(conditions: Iterable[Condition]) -> Text:
    """Such as "jump count > 0"."""
    return listed(
        (symbol(name), f" {_COMPARISONS.get(sign, sign)} ", number(threshold))
        for name, sign, threshold in conditions
    )


def critical_values(question: Question, rows: Sequence[Row], names: Names) -> Iterator[Text]:
    """A note that names the cell of `--null`, if the rows use it."""
    if question.null and any(row.measure == "size_adjusted_power" for row in rows):
        null = listed(
            equation(names.key(key), _value(value)) for key, value in question.null.values.items()
        )
        size = percent(question.alpha)
        yield f"Each critical value gives its test the size {size} where ", null, "."


def design(runs: Sequence[Run], rows: Sequence[Row], names: Names) -> Text:
    """The model, all that is fixed in these rows, the number of paths, and what is observed."""
    settings, methods = _shown(runs, rows)
    fixed = {key: values[0] for key, values in names.values.items() if len(values) == 1}
    others = {key: value for key, value in fixed.items() if not _stated_elsewhere(key)}
    method = ("method ", names.full("method", fixed["method"])) if "method" in fixed else ""
    stated = list(_model(settings, "model.feller_ratio" in fixed))
    model = "Heston model", (" with ", listed(stated)) if stated else ""
    study = joined([model, _jumps(settings), names.phrase(others), method, _paths(rows)], "; ")
    return joined([study, *_observation(methods, names)], ". ")


def _shown(
    runs: Sequence[Run], rows: Sequence[Row]
) -> tuple[list[Setting], dict[str, list[Method]]]:
    """The cells that the rows are from, and the keys of each of their methods in those cells."""
    settings: list[Setting] = []
    methods: dict[str, list[Method]] = {}
    for run in runs:
        by_cell: dict[tuple[Value, ...], dict[str, None]] = {}
        for row in (row for row in rows if row.run == run.name):
            own = by_cell.setdefault(tuple(row.keys[key] for key in run.swept), {})
            own |= dict.fromkeys(filter(None, [str(row.keys["method"]), row.versus]))
        for cell in run.cells:
            if names := by_cell.get(tuple(cell.values.values())):
                settings.append(cell.setting)
                for name in names:
                    methods.setdefault(name, []).append(cell.setting.methods[name])
    return settings, methods


def _stated_elsewhere(key: str) -> bool:
    block, *inner = key.split(".")
    if block == "methods":
        return inner[1] in (*_OF_THE_OBSERVER, "paths")
    return block in ("model", "jumps", "run", "method", "parameter", "measure", "paths")


def _paths(rows: Sequence[Row]) -> Text:
    """Such as "4,000 paths", or "4,000 paths (mle) and 200 to 450 paths (daily)"."""
    planned: dict[str, set[int]] = {}
    for row in rows:
        planned.setdefault(str(row.keys["method"]), set()).add(row.planned)
    counts = {
        method: " to ".join(f"{n:,}" for n in sorted({min(sizes), max(sizes)}))
        for method, sizes in planned.items()
    }
    return _by_method({m: "1 path" if n == "1" else f"{n} paths" for m, n in counts.items()}, "and")


def _observation(methods: Mapping[str, list[Method]], names: Names) -> Iterator[Text]:
    """What the methods see. A key that varies for a method is left to the labels."""
    variants = [method for own in methods.values() for method in own]
    if all(method.observe == "brownian" for method in variants):
        return  # the paper's observer, which sees everything

    def constant(key: str) -> dict[str, Any]:
        """By method, unless an axis shows that key."""
        if key in names.varying:
            return {}
        values = {name: [getattr(m, key) for m in own] for name, own in methods.items()}
        return {name: own[0] for name, own in values.items() if own.count(own[0]) == len(own)}

    observers, noises, spacings = map(constant, ("observe", "noise", "every"))
    alike: dict[tuple[Text, Text], list[str]] = {}
    for name, own in methods.items():
        what = _observer(observers[name], own) if name in observers else "its observer's rows"
        noise = (", with noise of sd ", number(noises[name])) if noises.get(name) else ""
        alike.setdefault((what, noise), []).append(name)
    clauses = []
    for (rows, how), group in alike.items():
        when = {name: _every(spacings[name]) for name in group if spacings.get(name)}
        who = listed(map(visible, group)), " see" if len(group) > 1 else " sees"
        if len(alike) == 1:
            who = "The methods see" if len(group) > 1 else "The method sees", ""
        clauses.append((joined([who, rows, _by_method(when, "or", len(group))], " "), how))
    yield joined(clauses, "; ")
    if any(method.every and spacing.needs_calendar(method.every) for method in variants):
        yield spacing.CALENDAR


def _by_method(texts: Mapping[str, Text], conjunction: str, methods: int | None = None) -> Text:
    """Each text once, with the methods that it holds for unless it holds for all."""
    groups: dict[Text, list[str]] = {}
    for method, text in texts.items():
        groups.setdefault(text, []).append(visible(method))
    if len(groups) == 1 and methods in (None, len(texts)):
        return next(iter(groups))

    def attributed(text: Text, own: list[str]) -> Text:
        named_for_it = text == f"every {own[0].removeprefix('1 ')}" and len(own) == 1
        return text if named_for_it else (text, " (", joined(own), ")")

    return listed(map(attributed, groups, groups.values()), conjunction)


def _observer(observe: str, variants: list[Method]) -> Text:
    if observe in _OBSERVED:
        return _OBSERVED[observe]
    first, *others = (method.observer_options or {} for method in variants)
    shared = {key: x for key, x in first.items() if all(other.get(key) == x for other in others)}
    options = listed(equation(symbol(key), _value(x)) for key, x in shared.items())
    return "the rows of the observer ", symbol(observe), (" with ", options) if options else ""


def _every(years: float) -> Text:
    words = spacing.in_words(years)
    return f"every {words.removeprefix('1 ')}" if words else ("at a spacing of ", number(years))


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


def _value(value: Any) -> Text:
    return number(value) if isinstance(value, int | float) else visible(show(value))
