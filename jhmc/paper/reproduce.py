"""The paper's Table 1 and Figures 1–3, with a verdict on each published number."""

import math
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from jhmc.analysis.flags import DOMINATED
from jhmc.analysis.measures import PAPER
from jhmc.analysis.run import RESULTS, Run
from jhmc.analysis.summary import Row, summarise
from jhmc.config.shipped import shipped
from jhmc.files import check_output, write_text
from jhmc.report.captions import ERRORS, measure_title
from jhmc.report.names import SYMBOLS, heading
from jhmc.report.notes import SIGNS, raised
from jhmc.report.records import Record
from jhmc.report.tables import Printable
from jhmc.runner.simulate import Progress, simulate
from jhmc.store.folder import stored_manifest
from jhmc.typeset.numbers import Entry, entry
from jhmc.typeset.tabular import Tabular
from jhmc.typeset.words import Text

# Table 1 of Barczy, Ben Alaya, Kebaier and Pap, arXiv:1509.08869.
PUBLISHED = {
    "theta": {10: 0.0010578, 100: 0.0002387, 300: 0.0000658},
    "kappa": {10: 0.2803024, 100: 0.0532183, 300: 0.0214441},
    "mu": {10: 0.0380512, 100: 0.0060456, 300: 0.0034771},
}
PUBLISHED_PATHS = 4000
TOLERANCE = 3  # combined MCSEs
_PLACES = 5  # which show two digits of the smallest MCSE

SUFFIXES = {"text": "txt", "csv": "csv", "json": "json", "markdown": "md", "latex": "tex"}
EXPERIMENTS = ("subcritical", "critical", "jumps")
_FIGURES = {
    "figure1": ("subcritical", "paper", "Subcritical case"),
    "figure2": ("critical", "paper", "Critical case"),
    "figure2-gridfree": ("critical", "continuous", "Critical case"),
    "figure3": ("jumps", "paper", "Prices with jumps"),
}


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


@dataclass(frozen=True, repr=False)
class Reproduction(Printable):
    comparisons: list[Comparison]
    paths: int
    boundary: str  # why the two versions of Figure 2 differ

    @property
    def agrees(self) -> bool:
        return all(c.verdict != "differs" for c in self.comparisons)

    def records(self) -> list[Record]:
        return [asdict(comparison) for comparison in self.comparisons]

    def tabulars(self) -> list[Tabular]:
        doubtful = [c.verdict == "inconclusive" for c in self.comparisons]
        dagger = raised([SIGNS[DOMINATED.mark]])
        cells: list[list[Entry | Text]] = [
            [
                f"{c.published:.7f}",
                entry(c.ours, c.mcse, _PLACES, dagger if marked else ""),
                Entry(f"{c.z:+.1f}"),
                c.verdict,
                entry(c.median_abs_relative_error, c.median_mcse, _PLACES - 1),
            ]
            for c, marked in zip(self.comparisons, doubtful, strict=True)
        ]
        caption = (
            (measure_title("relative_error"), ", beside the paper's Table 1. "),
            f"Ours has {self.paths:,} paths. {ERRORS}",
        )
        notes: list[Text] = [
            f"z is the difference in combined MCSEs, and up to {TOLERANCE} agrees. These errors "
            "measure bias; the last column, the median absolute relative error, shows how far "
            "off a single estimate is.",
            *[(dagger, " ", DOMINATED.note)] * any(doubtful),
        ]
        headings = "Published", "Ours", "z", "Verdict", heading("median_abs_relative_error")
        labels = [(SYMBOLS[c.parameter], f"{c.T:g}") for c in self.comparisons]
        return [
            Tabular(caption, ("", SYMBOLS["T"]), [(x,) for x in headings], labels, cells, notes)
        ]


def reproduce(
    out: str | os.PathLike[str] = RESULTS / "reproduce",
    *,
    figures: bool = True,
    overwrite: bool = False,
    progress: Progress = lambda share: None,
    **options: Any,
) -> Reproduction:
    """Run the paper's three experiments, and compare the result with its Table 1.

        result = jhmc.reproduce("results/reproduce")
        print(result)   # or result.render("latex"); a notebook shows it as HTML
        result.agrees   # False if an entry is over 3 combined MCSEs from the published one

    `result.comparisons` has each entry's `published`, `ours`, `mcse`, `z` and `verdict`.

    out: Gets a folder for each run, `table1.*` as text, Markdown, LaTeX, CSV and JSON, and
        `figure1.png` to `figure3.png` with `figure2-gridfree.png`. Called again, it resumes.
    figures: False leaves those out.
    overwrite: Draws the runs anew, and replaces files that jhmc did not write.
    progress: Is called with the share that is done.
    options: `workers`, `engine` and `scheduler`, as for `simulate`.
    """
    out, runs = Path(out), {}
    check_folder(out, overwrite, figures)
    options |= {"overwrite": overwrite}
    for index, name in enumerate(EXPERIMENTS):

        def tell(share: float, index: int = index) -> None:
            progress((index + share) / len(EXPERIMENTS))

        runs[name] = simulate(shipped()[name], out / name, progress=tell, **options)
    rows = summarise(runs["subcritical"], PAPER)
    result = Reproduction(list(compare(rows)), rows[0].n, _boundary(runs["critical"]))
    for format, suffix in SUFFIXES.items():
        write_text(out / f"table1.{suffix}", result.render(format), overwrite)
    if figures:
        _draw(runs, out, overwrite)
    return result


def check_folder(out: Path, overwrite: bool, figures: bool = True) -> None:
    """Refuse, before any work, a folder in which something of a user's stands in the way."""
    for name in EXPERIMENTS:
        stored_manifest(out / name, overwrite=True)  # refuses anything but a run
    for suffix in SUFFIXES.values():
        check_output(out / f"table1.{suffix}", overwrite)
    for figure in _FIGURES if figures else ():
        check_output(out / f"{figure}.png", overwrite)


def _draw(runs: dict[str, Run], out: Path, overwrite: bool) -> None:
    from jhmc.report.figures.style import save
    from jhmc.report.plots import figures

    for name, (run, method, case) in _FIGURES.items():
        sample = runs[run].sample(method=method, T=300)
        m = sample.method
        how = rf"{m.scheme} scheme with $\Delta t={m.dt}$" if m.on_grid else "no grid"
        title = f"{case}, {how}, $T={sample.T:g}$, {sample.planned:,} paths"
        (figure,) = figures(runs[run], where=sample.keys, title=title)
        figure.legends[0].texts[0].set_text("simulated")
        save(figure, out / f"{name}.png", overwrite)


def compare(rows: list[Row]) -> Iterator[Comparison]:
    found = {(row.measure, row.parameter, row.keys["T"]): row for row in rows}
    for parameter, by_horizon in PUBLISHED.items():
        for T, published in by_horizon.items():
            ours, median = (found[measure, parameter, T] for measure in PAPER)
            # The paper gives no MCSE, but its errors have the same law as ours.
            z = (ours.value - published) / (ours.mcse * math.sqrt(1 + ours.n / PUBLISHED_PATHS))
            verdict = (
                "inconclusive" if ours.dominated else "agrees" if abs(z) <= TOLERANCE else "differs"
            )
            yield Comparison(
                parameter,
                T,
                published,
                ours.value,
                ours.mcse,
                z,
                verdict,
                median.value,
                median.mcse,
            )


def _boundary(run: Run) -> str:
    found = {(r.keys["method"], r.measure, r.parameter): r.value for r in summarise(run, "bias,sd")}
    wider = found["paper", "sd", "mu"] / found["continuous", "sd", "mu"]
    return (
        "Figure 2: at θκ = σ²/2 a grid misses the dips of Y that make up most of ∫du/Y, so the "
        f"bias of κ is {found['paper', 'bias', 'kappa']:+.3f} against "
        f"{found['continuous', 'bias', 'kappa']:+.3f} in figure2-gridfree.png, and the error of μ "
        f"is about {wider:.1f} times too wide."
    )
