"""`precision`: how far a sample is from the MCSEs that its config asks for."""

import math
from collections.abc import Iterable

from jhmc.analysis.entries import Measurer
from jhmc.analysis.measures import MEASURES
from jhmc.analysis.question import Question
from jhmc.analysis.sample import Sample
from jhmc.config.setting import Targets
from jhmc.errors import InputError, unknown

_FEWEST_VALUES = 30  # whose MCSE is believed, for an output that few paths give
_NO_TARGET = {
    "seconds": "it varies from run to run, and so would the number of paths",
    "size_adjusted_power": "it needs a second cell; set one for rejection_rate",
}


def check_target(name: str) -> None:
    """That the measure of that name can have one."""
    if name not in MEASURES:
        raise InputError(unknown("measure", name, MEASURES))
    if name in _NO_TARGET:
        raise InputError(f"{name} can have no target, since {_NO_TARGET[name]}")


def target_of(targets: Targets | None, name: str, outputs: str) -> float | None:
    """The MCSE to reach for that measure of those outputs, if there is one."""
    target = (targets or {}).get(name)
    return target.get(outputs) if isinstance(target, dict) else target


def shortfall(sample: Sample, targets: Targets) -> float:
    """The largest (MCSE/target)², which is about the factor by which its paths must grow.

    So every target is met at 1 or less. It is 0 if none applies, and infinite if an entry has
    no MCSE yet. An entry from too few values has not met its target.
    """
    if sample.failed == sample.done:
        return math.inf
    measurer, worst = Measurer(sample, Question()), 0.0
    for outputs, names in measurer.applicable(list(targets)):
        for name in names:
            if target := target_of(targets, name, outputs):
                entry = measurer.entry(outputs, name)
                if math.isnan(ratio := entry.mcse / target):
                    return math.inf
                worst = max(worst, ratio * ratio, _FEWEST_VALUES / entry.n)
    return worst


def unmatched(samples: Iterable[Sample], targets: Targets) -> list[str]:
    """The targets that apply to none of the samples, such as "bias.kapa"."""
    matched = set()
    for sample in samples:
        for outputs, names in Measurer(sample, Question()).applicable(list(targets)):
            matched |= {*names, *(f"{name}.{outputs}" for name in names)}
    keys = (
        [f"{name}.{outputs}" for outputs in target] if isinstance(target, dict) else [name]
        for name, target in targets.items()
    )
    return [key for of_measure in keys for key in of_measure if key not in matched]
