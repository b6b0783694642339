"""The paper's Table 1 beside jhmc's: a verdict on each published number, and which are noise."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from jhmc.analysis.flags import DOMINATED
from jhmc.analysis.measures import PAPER
from jhmc.analysis.summary import Row
from jhmc.report.captions import ERRORS, measure_title
from jhmc.report.names import SYMBOLS, heading
from jhmc.report.notes import SIGNS, raised
from jhmc.report.records import Record
from jhmc.report.tables import Printable
from jhmc.typeset.numbers import Entry, entry, places_by_group
from jhmc.typeset.tabular import Tabular
from jhmc.typeset.words import Text, listed

# Table 1 of Barczy, Ben Alaya, Kebaier and Pap, arXiv:1509.08869.
PUBLISHED = {
    "theta": {10: 0.0010578, 100: 0.0002387, 300: 0.0000658},
    "kappa": {10: 0.2803024, 100: 0.0532183, 300: 0.0214441},
    "mu": {10: 0.0380512, 100: 0.0060456, 300: 0.0034771},
}
PUBLISHED_PATHS = 4000
TOLERANCE = 3  # combined MCSEs
NOISE = 2  # MCSEs of a published entry; a smaller relative error cannot be told from 0
_PLACES = 5  # which show two digits of the smallest MCSE
_DAGGER = raised([SIGNS[DOMINATED.mark]])


@dataclass(frozen=True)
class Comparison:
    parameter: str
    T: float
    published: float
    ours: float
    mcse: float
    z: float  # the difference, in combined MCSEs
    verdict: str  # agrees, differs or inconclusive
    median_abs_relative_error: float
    median_mcse: float
    controlled: float  # the same relative error with control variates, where they serve
    controlled_mcse: float
    gain: float  # how many plain paths one of those is worth
    noise: bool  # the published entry is mostly Monte Carlo error


@dataclass(frozen=True, repr=False)
class Reproduction(Printable):
    """The paper's Table 1 beside jhmc's, as `jhmc.reproduce` returns it.

    It prints as two tables: the comparison with the paper, and the same entries as control
    variates give them. A notebook shows them as HTML, and `render` gives any other format.

    Attributes:
        comparisons: A record for each entry, with its `parameter` and `T`. `published` is the
            paper's relative error; `ours` and `mcse` are jhmc's plain average, `z` is their
            distance in combined MCSEs, and `verdict` is "agrees", "differs" or "inconclusive".
            `controlled`, `controlled_mcse` and `gain` are from the control variates. `noise`
            says whether the published entry is mostly Monte Carlo error.
        paths: How many paths jhmc's entries are from.
        boundary: A sentence on why the two versions of Figure 2 differ.
    """

    comparisons: list[Comparison]
    paths: int
    boundary: str

    @property
    def agrees(self) -> bool:
        """False if an entry is more than 3 combined MCSEs from the published one."""
        return all(c.verdict != "differs" for c in self.comparisons)

    def records(self) -> list[Record]:
        return [asdict(comparison) for comparison in self.comparisons]

    def tabulars(self) -> list[Tabular]:
        return [self._beside_the_paper(), self._with_controls()]

    def _beside_the_paper(self) -> Tabular:
        cells: list[list[Entry | Text]] = [
            [
                f"{c.published:.7f}",
                entry(c.ours, c.mcse, _PLACES, _mark(c)),
                Entry(f"{c.z:+.1f}"),
                c.verdict,
                entry(c.median_abs_relative_error, c.median_mcse, _PLACES - 1),
            ]
            for c in self.comparisons
        ]
        caption = (
            (measure_title("relative_error"), ", beside the paper's Table 1. "),
            f"Ours has {self.paths:,} paths. {ERRORS}",
        )
        note = (
            f"z is the difference in combined MCSEs, and up to {TOLERANCE} agrees. These errors "
            "measure bias; the last column, the median absolute relative error, shows how far "
            "off a single estimate is."
        )
        headings = ["Published", "Ours", "z", "Verdict", heading("median_abs_relative_error")]
        return self._tabular(caption, headings, cells, note)

    def _with_controls(self) -> Tabular:
        places = places_by_group([[(c.controlled, c.controlled_mcse)] for c in self.comparisons])
        cells: list[list[Entry | Text]] = [
            [
                f"{c.published:.7f}",
                entry(c.controlled, c.controlled_mcse, own, _mark(c), widest=max(places)),
                f"{float(f'{c.gain:.2g}'):,.10g}",
            ]
            for c, own in zip(self.comparisons, places, strict=True)
        ]
        caption = (
            f"The same relative errors from the same {self.paths:,} paths, with control variates. "
            "The gain is the number of plain paths that one path is then worth."
        )
        headings = ["Published", "With controls", "Gain"]
        return self._tabular(caption, headings, cells, self._which_are_noise())

    def _which_are_noise(self) -> Text:
        horizons: dict[str, list[str]] = {}
        for c in self.comparisons:
            if c.noise:
                horizons.setdefault(c.parameter, []).append(f"{c.T:g}")
        if not horizons:
            return "No published entry is shown to be Monte Carlo noise."
        entries = listed(
            ("for ", SYMBOLS[name], " at ", SYMBOLS["T"], " = ", listed(own))
            for name, own in horizons.items()
        )
        why = f"their true values are under {NOISE} MCSEs of {PUBLISHED_PATHS:,} plain paths"
        return "The published entries ", entries, f" are mostly Monte Carlo noise: {why}."

    def _tabular(
        self, caption: Text, headings: list[str], cells: list[list[Entry | Text]], note: Text
    ) -> Tabular:
        notes = [note]
        if any(map(_mark, self.comparisons)):
            notes.append((_DAGGER, " ", DOMINATED.note))
        labels = [(SYMBOLS[c.parameter], f"{c.T:g}") for c in self.comparisons]
        return Tabular(caption, ("", SYMBOLS["T"]), [(x,) for x in headings], labels, cells, notes)


def _mark(comparison: Comparison) -> Text:
    return _DAGGER if comparison.verdict == "inconclusive" else ""


def compare(plain: list[Row], controlled: list[Row]) -> Iterator[Comparison]:
    """From the rows of the paper's measures, without control variates and with them."""
    plain_at, controlled_at = (
        {(row.measure, row.parameter, row.keys["T"]): row for row in rows}
        for rows in (plain, controlled)
    )
    for parameter, by_horizon in PUBLISHED.items():
        for T, published in by_horizon.items():
            ours, median = (plain_at[measure, parameter, T] for measure in PAPER)
            precise = controlled_at["relative_error", parameter, T]
            # The paper gives no MCSE, but its errors have the same law as ours.
            its_mcse = ours.mcse * math.sqrt(ours.n / PUBLISHED_PATHS)
            z = (ours.value - published) / math.hypot(ours.mcse, its_mcse)
            verdict = "agrees" if abs(z) <= TOLERANCE else "differs"
            yield Comparison(
                parameter=parameter,
                T=T,
                published=published,
                ours=ours.value,
                mcse=ours.mcse,
                z=z,
                verdict="inconclusive" if ours.dominated else verdict,
                median_abs_relative_error=median.value,
                median_mcse=median.mcse,
                controlled=precise.value,
                controlled_mcse=precise.mcse,
                gain=precise.gain,
                noise=precise.gain > 1 and precise.value < NOISE * its_mcse,
            )
