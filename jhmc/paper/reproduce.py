"""`reproduce`: the paper's three experiments, and the table and figures that they give."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jhmc.analysis.measures import PAPER
from jhmc.analysis.run import RESULTS, Run
from jhmc.analysis.summary import summarise
from jhmc.config.load import Overrides
from jhmc.config.shipped import shipped
from jhmc.files import check_output, write_text
from jhmc.paper.table1 import Reproduction, compare
from jhmc.runner.simulate import simulate
from jhmc.runner.writer import Progress
from jhmc.store.folder import stored_manifest

SUFFIXES = {"text": "txt", "csv": "csv", "json": "json", "markdown": "md", "latex": "tex"}
TABLE_1 = "subcritical"
EXPERIMENTS = (TABLE_1, "critical", "jumps")
_FIGURES = {
    "figure1": ("subcritical", "paper", "Subcritical case"),
    "figure2": ("critical", "paper", "Critical case"),
    "figure2-gridfree": ("critical", "continuous", "Critical case"),
    "figure3": ("jumps", "paper", "Prices with jumps"),
}


def reproduce(
    out: str | os.PathLike[str] = RESULTS / "reproduce",
    *,
    figures: bool = True,
    overwrite: bool = False,
    progress: Progress = lambda share: None,
    **options: Any,
) -> Reproduction:
    """Run the paper's three experiments, and compare the result with its Table 1.

    Args:
        out: The folder to write to. It gets a folder for each run; `table1` as text, Markdown,
            LaTeX, CSV and JSON; `figure1.png` to `figure3.png`; and `figure2-gridfree.png`.
            If it holds the runs already, they are not drawn again.
        figures: False leaves out the figures.
        overwrite: Draws the runs anew, and replaces files that jhmc did not write.
        progress: A function that is called with the share of the work that is done.
        **options: `workers`, `engine` and `scheduler`, as for `simulate`.

    Returns:
        A `Reproduction`, which prints as the table. Its `agrees` is False if an entry is more than
        3 combined MCSEs from the published one.

    Raises:
        InputError: A file in the folder is not jhmc's to replace.
    """
    out, runs = Path(out), {}
    check_folder(out, overwrite, figures)
    options |= {"overwrite": overwrite}
    overrides = options.pop("overrides", ())
    for index, name in enumerate(EXPERIMENTS):

        def tell(share: float, index: int = index) -> None:
            progress((index + share) / len(EXPERIMENTS))

        own = _with_controls(overrides) if name == TABLE_1 else overrides
        runs[name] = simulate(shipped()[name], out / name, overrides=own, progress=tell, **options)
    plain = summarise(runs[TABLE_1], PAPER, controls=False)
    comparisons = list(compare(plain, summarise(runs[TABLE_1], "relative_error")))
    result = Reproduction(comparisons, plain[0].n, _boundary(runs["critical"]))
    for format, suffix in SUFFIXES.items():
        write_text(out / f"table1.{suffix}", result.render(format), overwrite)
    if figures:
        _draw(runs, out, overwrite)
    return result


def _with_controls(overrides: Overrides) -> Overrides:
    if isinstance(overrides, Mapping):
        return {"controls": True, **overrides}
    return ["controls=true", *([overrides] if isinstance(overrides, str) else overrides)]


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


def _boundary(run: Run) -> str:
    value = {(r.keys["method"], r.measure, r.parameter): r.value for r in summarise(run, "bias,sd")}
    wider = value["paper", "sd", "mu"] / value["continuous", "sd", "mu"]
    return (
        "Figure 2: at θκ = σ²/2 a grid misses the dips of Y that make up most of ∫du/Y, so the "
        f"bias of κ is {value['paper', 'bias', 'kappa']:+.3f} against "
        f"{value['continuous', 'bias', 'kappa']:+.3f} in figure2-gridfree.png, and the error of μ "
        f"is about {wider:.1f} times too wide."
    )
