"""The entries of a table: a sample's measures, and the differences between two samples'."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jhmc.analysis import flags, mcse
from jhmc.analysis.controls import Controls
from jhmc.analysis.errors import Errors, has_values
from jhmc.analysis.flags import Flag
from jhmc.analysis.given import judge
from jhmc.analysis.mcse import Measured
from jhmc.analysis.measures import MEASURES
from jhmc.analysis.question import Question
from jhmc.analysis.sample import Mask, Sample

LEAST_GAIN = 1.2  # below which an entry is left plain
_INSTEAD_OF_WIDTH = ("median_width", "unbounded")


class Entry(NamedTuple):
    value: float
    mcse: float
    n: int  # the paths behind it
    gain: float = 1.0  # how many plain paths one of these is worth


class Measurer:
    """Measures a sample, and keeps what several measures of one output need.

    With a `partner`, which has the same path numbers, only the paths that count in both do.
    """

    def __init__(self, sample: Sample, question: Question, partner: Sample | None = None) -> None:
        self.sample, self.question = sample, question
        self._samples = [sample] if partner is None else [sample, partner]
        self._null = question.null.sample_for(sample) if question.null else None
        self._errors: dict[tuple[str, str | None], Errors] = {}
        self._controlled: dict[str, Errors] = {}
        self._dominated: dict[str, bool] = {}

    def applicable(self, names: list[str]) -> Iterator[tuple[str, list[str]]]:
        """Each output, then each set of several, with those of the measures that apply to it."""
        joint = dict.fromkeys(outputs for name in names for outputs in MEASURES[name].joint)
        for outputs in (*self.sample.outputs, *joint):
            own = [name for name in names if self.applies(outputs, name)]
            if "interval_width" in own and self._has_unbounded(outputs):
                own = list(dict.fromkeys([*own, *_INSTEAD_OF_WIDTH]))
            if own:
                yield outputs, own

    def applies(self, outputs: str, name: str) -> bool:
        measure = MEASURES[name]
        fits = outputs in measure.joint or (measure.marginal and "," not in outputs)
        present = all({*outputs.split(",")} <= {*sample.outputs} for sample in self._samples)
        return fits and present and measure.applies(self.errors(outputs, measure.over))

    def entry(self, outputs: str, name: str) -> Entry:
        n = self.errors(outputs, MEASURES[name].over).n
        return _more_precise(self.plain(outputs, name), self.controlled(outputs, name), n)

    def plain(self, outputs: str, name: str) -> Measured:
        return _measured(name, self.errors(outputs, MEASURES[name].over))

    def controlled(self, outputs: str, name: str) -> Measured | None:
        """None where control variates do not serve this entry, or cannot be trusted with it."""
        if not (MEASURES[name].controlled and self.controls and self.controls.used):
            return None
        errors = self.errors(outputs)
        if not self.controls.suffice_for(errors.n) or self.dominated(outputs):
            return None
        if outputs not in self._controlled:
            self._controlled[outputs] = errors.with_controls(self.controls)
        return _measured(name, self._controlled[outputs])

    def flags(self, outputs: str, name: str, entry: Entry) -> Iterator[Flag]:
        """Those that are particular to this entry of this sample."""
        measure = MEASURES[name]
        null_flags = []
        if name == "size_adjusted_power":
            null_flags = list(flags.null_flags(self.errors(outputs)))
        if entry.n > 1 and not math.isfinite(entry.value) and not null_flags:
            yield flags.INFINITE
        elif measure.moment and entry.n and any(map(self.dominated, outputs.split(","))):
            yield flags.DOMINATED
        if measure.controlled and self.controls and self.controls.off_centre:
            yield flags.CONTROLS_REFUSED
        if measure.limit:
            yield from flags.limit_flags(self.sample)
        yield from null_flags
        yield from flags.estimator_flags(self.sample, outputs, name)

    def errors(self, outputs: str, part: str | None = "") -> Errors:
        """Over the paths that have a value, or that part of it, and that meet the conditions."""
        if (outputs, part) not in self._errors:
            # Only one output's arrays are held at a time, and its parts nearly always share them.
            self._errors = {key: e for key, e in self._errors.items() if key[0] == outputs}
            self._controlled = {key: e for key, e in self._controlled.items() if key == outputs}
            among = self.meets.copy()
            for sample in self._samples:
                among &= has_values(sample, outputs, part)
            same = (e for e in self._errors.values() if np.array_equal(e.among, among))
            self._errors[outputs, part] = next(same, None) or self._errors_among(outputs, among)
        return self._errors[outputs, part]

    def dominated(self, output: str) -> bool:
        if output not in self._dominated:
            errors = self.errors(output)
            with np.errstate(over="ignore"):
                self._dominated[output] = errors.n > 0 and errors.dominated
        return self._dominated[output]

    @cached_property
    def controls(self) -> Controls | None:
        return Controls.of(self.sample) if self.question.controls else None

    @property
    def other_sources(self) -> tuple[object, ...]:
        """What its entries depend on besides the sample's own paths, and may differ by cell."""
        null = self._null and (self._null.job, self._null.planned)
        return null, self.question.controls and self.sample.cell.setting.controls

    @property
    def meets(self) -> Mask:
        return self._judged[0]

    @property
    def eligible(self) -> Mask:
        """The paths that meet the conditions, and those that failed to show whether they do."""
        return self._judged[1]

    @cached_property
    def _judged(self) -> Mask:
        return np.logical_and.reduce([judge(s, self.question.given) for s in self._samples])

    def _errors_among(self, outputs: str, among: Mask) -> Errors:
        return Errors(self.sample, outputs, among, self.question.alpha, self._null)

    def _has_unbounded(self, output: str) -> bool:
        recomputed = self.sample.about.recomputed
        return not recomputed and bool(np.isinf(self.sample.interval(output)).any())


def _measured(name: str, errors: Errors) -> Measured:
    with np.errstate(all="ignore"):  # infinite values give infinite means, which are flagged
        return MEASURES[name].function(errors) if errors.n else mcse.NOTHING


def _more_precise(plain: Measured, controlled: Measured | None, n: int) -> Entry:
    if controlled is not None and plain.mcse**2 > LEAST_GAIN * controlled.mcse**2:
        gain = (plain.mcse / controlled.mcse) ** 2 if controlled.mcse else math.inf
        return Entry(controlled.value, controlled.mcse, n, gain)
    return Entry(plain.value, plain.mcse, n)


def difference(a: Measurer, b: Measurer, outputs: str, name: str) -> Entry:
    """a's measure less b's, where each has the other's sample for its partner."""
    with np.errstate(all="ignore"):
        plain = _plain_difference(a, b, outputs, name)
        controlled = None
        if first := a.controlled(outputs, name):
            first = first.pulled()
            if second := b.controlled(outputs, name):
                controlled = mcse.difference(first, second)
    return _more_precise(plain, controlled, a.errors(outputs, MEASURES[name].over).n)


def _plain_difference(a: Measurer, b: Measurer, outputs: str, name: str) -> Measured:
    first, second = a.plain(outputs, name), b.plain(outputs, name)
    measured = mcse.difference(first, second)
    if not (MEASURES[name].share and first.pull and second.pull and first.pull().dtype == bool):
        return measured
    # Two shares differ by the paths on which they disagree. That may be none, by chance or not.
    x, y = (measurer.errors(outputs, MEASURES[name].over).values for measurer in (a, b))
    disagree = first.pull().astype(float) - second.pull()
    if not disagree.any() and np.allclose(x, y, 1e-12, 0, equal_nan=True):
        return Measured(0.0, 0.0)
    spread = max(float(disagree.std()) / math.sqrt(x.size), mcse.share(np.zeros(x.size)).mcse)
    return Measured(measured.value, spread)
