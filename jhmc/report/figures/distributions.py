"""What the figures of a sample's paths share: the values that they draw, and what those are."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from jhmc.analysis import flags
from jhmc.analysis.given import judge
from jhmc.analysis.sample import Sample
from jhmc.analysis.summary import Row
from jhmc.errors import InputError, unknown
from jhmc.estimators.outputs import TRUTH
from jhmc.model.parameters import DRIFT, Model
from jhmc.model.statistics import Array
from jhmc.report.figures.facets import arrange
from jhmc.report.figures.lettering import estimate_of, lettered
from jhmc.report.figures.page import Page, Panel, new_page
from jhmc.report.figures.request import Drawing, Request
from jhmc.report.names import symbol
from jhmc.report.tables import chosen_outputs
from jhmc.theory import limits
from jhmc.theory.laws import Law, NormalProduct
from jhmc.typeset.words import Text, joined, listed, visible

LIMIT = "limit law of the MLE"
UNIFORM = "uniform law"
_MOST_OVERLAID = 3  # methods that can be told apart in greyscale
_ENOUGH = 100_000  # values, to find a range from
_MOST_COUNTS = 9  # of values outside the axes; beyond that, only the largest is given

_KAPPA = r"\sqrt{\frac{T}{2\kappa(1-\rho^2)}}"
_FACTORS = {
    False: [
        r"\sqrt{\frac{2\kappa^3T}{\sigma^2(2\theta\kappa-\rho^2\sigma^2)}}",  # (6.1)
        _KAPPA,  # (6.2)
        r"\sqrt{\frac{2\kappa T}{2\theta\kappa-\sigma^2}}",  # (6.3)
    ],
    True: [r"\sqrt{\frac{2\kappa^3T}{\sigma^4(1-\rho^2)}}", _KAPPA, "T"],  # (6.4)–(6.6)
}
_RANDOM = [  # (5.9)
    r"\frac{\sigma T^2}{2\sqrt{1-\rho^2}I_1^{3/2}}",
    r"\frac{\sqrt{I_1}}{\sigma\sqrt{1-\rho^2}}",
    r"\frac{\sigma T^2}{2I_1}",
]

# "normalised" falls back on the errors where there is no limit law, and those on the estimates
# where there is no truth. "intervals" is the errors of the outputs that have intervals.
Shown = Literal["normalised", "errors", "estimates", "intervals"]


class PathValues(NamedTuple):
    """Of one output, in one sample."""

    sample: Sample
    x: Array  # for each path; NaN where it has none
    centred: bool = False  # the truth is at 0
    formula: str | None = None  # of the errors, where they are scaled as a limit theorem has them
    law: Law | None = None
    of_test: bool = False  # they are p-values

    @property
    def present(self) -> Array:
        return self.x[~np.isnan(self.x)]


@dataclass
class Selection:
    """The samples of a figure. Its rows have no measure: they carry the counts and the flags."""

    request: Request
    rows: list[Row]
    values: dict[int, PathValues]  # by the id of a row
    left_out: list[str]  # methods that the scaling is not defined for

    def of(self, row: Row) -> PathValues:
        return self.values[id(row)]

    def scale(self, row: Row) -> object:
        """Rows that can share axes. Only μ has another limit law at the boundary."""
        return row.parameter, isinstance(self.of(row).law, NormalProduct)

    def label(self, page: Page, row: Row) -> str:
        """What the values are."""
        values, name = self.of(row), estimate_of(row.parameter, page.names)
        if values.formula:
            return f"${values.formula}$"
        if row.parameter in values.sample.tests:
            name = "p-value of ", name
        if row.versus:
            return lettered(("Difference in ", name))
        if row.parameter not in values.sample.outputs:
            return lettered(("Truth of ", symbol(row.parameter.removesuffix(TRUTH))))
        return lettered(("Error of ", name) if values.centred else name)

    def subject(self, page: Page, what: str) -> Text:
        """The start of the title. It adds the notes that a figure with no title still needs."""
        versus, paired = self.request.versus, all(row.paired for row in page.facets.rows)
        if versus:
            how = ", path by path" if paired else ""
            page.remarks.append(f"A difference is from {visible(versus)}{how}.")
        if self.left_out:
            why = ": the random scaling is that of the MLE, with the true σ and ρ."
            page.remarks.append(("Not shown are ", listed(map(visible, self.left_out)), why))
        own = [self.of(row) for row in page.facets.rows]
        if versus:
            return f"{what} of the {'paired ' if paired else ''}differences"
        if all(values.formula for values in own):
            return f"{what} of the normalised errors"
        kinds = ("p-values" if v.of_test else "errors" if v.centred else "estimates" for v in own)
        return f"{what} of the ", listed(dict.fromkeys(kinds))


def by_output(
    request: Request, what: str, draw: Callable[[Page, Selection], None]
) -> Iterator[Drawing]:
    """Figures with a panel for each output. Of only one, many methods get a panel each."""
    for selection in selections(request):
        methods = {row.keys["method"] for row in selection.rows}
        apart = len(methods) > _MOST_OVERLAID and len({r.parameter for r in selection.rows}) == 1
        for facets in arrange(request, selection.rows, within=[] if apart else ["method"]):
            with new_page(request, facets, selection.scale, selection.scale) as page:
                draw(page, selection)
                drawing = page.finish(selection.subject(page, what))
            yield drawing


def selections(request: Request, shown: Shown = "normalised") -> Iterator[Selection]:
    """One for each cell and horizon, but for the keys that are to be panels."""
    run, versus = request.run, request.versus
    if versus is not None and versus not in run.manifest.jobs[0]:
        raise InputError(f"--versus: {unknown('method', versus, run.manifest.jobs[0])}")
    samples = [sample for sample in run.samples(request.where) if sample.name != versus]
    if not samples:
        raise InputError(f"--versus needs another method than {versus} to compare")
    outputs = list(dict.fromkeys(name for sample in samples for name in sample.outputs))
    if request.parameter is not None:
        truths = [n + TRUTH for n in outputs if any(s.has(n + TRUTH) for s in samples)]
        outputs = chosen_outputs(request.parameter, [*outputs, *truths])
    # With one panel for each, the cells and horizons fit one figure.
    together = run.keys if request.parameter and len(outputs) == 1 else request.panels
    groups: dict[object, list[Sample]] = {}
    for sample in samples:
        apart = (v for k, v in sample.keys.items() if k not in (*together, "method", "horizons"))
        groups.setdefault(tuple(apart), []).append(sample)
    samples.clear()  # a sample keeps what it has read, so each group goes once it is drawn
    for key in list(groups):
        selection = _selection(request, groups.pop(key), outputs, shown)
        if selection.rows:
            yield selection


def _selection(
    request: Request, samples: list[Sample], outputs: list[str], shown: Shown
) -> Selection:
    selection = Selection(request, [], {}, [])
    if request.scaling == "random":
        samples = [s for s in samples if s.model.feller_ratio >= 1]
        unable = [s.name for s in samples if not _has_random_scaling(s)]
        samples = [s for s in samples if s.name not in unable]
        selection.left_out = list(dict.fromkeys(unable))
    groups = [_with_base(s, request.versus) for s in samples]
    for name in outputs:
        having = [group for group in groups if all(_has(s, name, shown) for s in group)]
        # One axis has one meaning, so what holds for only some samples is not used.
        centred = shown != "estimates" and all(s.has_truth(name) for s, *_ in having)
        normalised = shown == "normalised" and all(_has_limit(s, name) for s, *_ in having)
        of_test = all(name in s.tests for s, *_ in having)
        for s, *base in having:
            if base:
                values = PathValues(s, _differences(s, base[0], name), centred=True)
            elif normalised:
                values = _normalised(s, name, request.scaling)
            elif centred:
                values = PathValues(s, s.errors(name), centred=True)
            else:
                values = PathValues(s, _values(s, name), of_test=of_test)
            row, values = _counted([s, *base], name, values, request)
            selection.rows.append(row)
            selection.values[id(row)] = values
    return selection


def _with_base(s: Sample, versus: str | None) -> list[Sample]:
    """The sample and the one that is to be taken from it, on the paths that both have."""
    if versus is None:
        return [s]
    base = s.of_method(versus)
    return [s.shared_with(base), base.shared_with(s)]


def _has(s: Sample, name: str, shown: Shown) -> bool:
    if shown == "intervals":
        return s.has_truth(name) and s.has(f"{name}_low")
    return name in s.outputs or (name.endswith(TRUTH) and s.has(name))


def _values(s: Sample, name: str) -> Array:
    return s.estimates[name] if name in s.outputs else s.column(name)


def _has_limit(s: Sample, name: str) -> bool:
    fixed_truth = s.has_truth(name) and name + TRUTH not in s.stored_columns
    return name in DRIFT and fixed_truth and s.model.feller_ratio >= 1


def _has_random_scaling(s: Sample) -> bool:
    return s.about.recomputed and not s.method.assumed


def _differences(s: Sample, base: Sample, name: str) -> Array:
    a, b = _values(s, name), _values(base, name)
    return np.subtract(a, b, out=np.zeros(a.size), where=a != b)  # ∞ − ∞ is no difference


def _normalised(s: Sample, name: str, scaling: limits.Scaling) -> PathValues:
    index, law = DRIFT.index(name), limits.limit_law(s.model, name, scaling)
    if scaling == "random":
        pieces = s.statistics_in_pieces()
        errors = (limits.scaled_errors(piece, s.model, scaling)[index] for piece in pieces)
        x = np.concatenate([np.empty(0), *errors])
    else:
        x = s.errors(name)
        x *= limits.normalisers(s.model, s.T)[index]
    return PathValues(s, x, True, _formula(s.model, name, scaling), law)


def _formula(model: Model, name: str, scaling: limits.Scaling) -> str:
    index = DRIFT.index(name)
    if scaling == "random" and not model.critical:  # (5.3)
        return rf"[R_TQ_T(\hat\psi_T-\psi)]_{index + 1}"
    factor = (_RANDOM if scaling == "random" else _FACTORS[model.critical])[index]
    return rf"{factor}\,(\hat\{name}_T-\{name})"


def _counted(
    samples: list[Sample], name: str, values: PathValues, request: Request
) -> tuple[Row, PathValues]:
    """The values of the paths that `given` keeps, and a row that has their counts and flags."""
    s, *base = samples
    failures, excluded = [sample.failures for sample in samples], 0
    if conditions := request.question.given:
        meets, eligible = np.logical_and.reduce([judge(sample, conditions) for sample in samples])
        values = values._replace(x=np.where(meets, values.x, np.nan))
        failures = [sample.failures_among(eligible) for sample in samples]
        excluded = int(np.count_nonzero(~eligible))
    marks = list(flags.limit_flags(s)) if values.law else []
    for sample in samples:
        marks += [*flags.sample_flags(sample), *flags.estimator_flags(sample, name)]
    row = Row(
        run=s.run_name,
        keys=s.keys,
        parameter=name,
        measure="",
        value=np.nan,
        mcse=np.nan,
        n=s.done - int(np.count_nonzero(np.isnan(values.x))),
        done=s.done,
        planned=s.planned,
        flags=tuple(dict.fromkeys(marks)),
        failures=dict(sum(map(Counter, failures), Counter())),
        source=(s.job, s.name, s.T),
        label=s.about.labels.get(name),
        versus=request.versus,
        paired=any(s.method.shares_paths_with(other.method) for other in base),
        excluded=excluded,
    )
    return row, values


def mark(page: Page, panel: Panel) -> None:
    """The marks of the notes that bear on some of its samples go in its corner."""
    marks = joined(dict.fromkeys(page.notes.of_row(row) for row in panel.rows), " ")
    if marks:
        panel.ax.text(
            0.98, 0.97, lettered(marks), transform=panel.ax.transAxes, ha="right", va="top"
        )


def bulk(x: Array) -> tuple[float, float] | None:
    """A range for nearly all of x, which neither a heavy tail nor an infinity can stretch."""
    first = x[:_ENOUGH][np.isfinite(x[:_ENOUGH])]
    if not (x := first if first.size > _ENOUGH / 2 else x[np.isfinite(x)][:_ENOUGH]).size:
        return None
    least, low, high, most = np.quantile(x, [0.001, 0.05, 0.95, 0.999]).tolist()
    width = high - low or most - least or 5 * (abs(low) or 1)
    return max(least, low - width) - width / 10, min(most, high + width) + width / 10


def outside(page: Page, counts: list[tuple[Row, int]], of_outputs: bool = True) -> None:
    """Say how many values of each row lie outside the axes."""
    names, lost = page.names, [(row, count) for row, count in counts if count]
    if not lost:
        return
    if len(lost) > _MOST_COUNTS or {*names.varying} - {"method", "parameter"}:
        row, count = max(lost, key=lambda pair: pair[1])
        most = f"at most {count:,} of a method's {row.n:,} values"
        page.remarks.append(f"The axes of a panel leave out {most}.")
        return
    thing = "value" if of_outputs else "point"
    by_method: dict[Text, list[Text]] = {}
    for row, count in lost:
        parts = by_method.setdefault(names.full("method", row.keys["method"]), [])
        noun = "" if parts else f" {thing}s" if count > 1 else f" {thing}"
        of = (" of ", estimate_of(row.parameter, names)) if of_outputs else ""
        parts.append((f"{count:,}{noun}", of))
    named = "method" in names.varying
    clauses = ((listed(parts), (" from ", m) if named else "") for m, parts in by_method.items())
    page.remarks.append(("The axes leave out ", joined(clauses, "; "), "."))
