"""The commands that read stored runs. None of them simulates."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from jhmc.cli.terminal import say

if TYPE_CHECKING:
    from jhmc.analysis.run import Run

Runs = Annotated[
    list[Path] | None, Argument(metavar="RUN", help="Folders; by default all in results/.")
]
Where = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUE", help="Keep one value of T, method or a swept key."),
]
Parameter = Annotated[str | None, Option(metavar="NAME,...", help="Only these outputs.")]
Versus = Annotated[
    str | None, Option(metavar="METHOD", help="Each other method less this one, path by path.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a file that jhmc did not write.")]


def table(
    runs: Runs = None,
    measures: Annotated[
        str | None, Option(metavar="NAME,...|all", help="Such as bias,sd,rmse,coverage.")
    ] = None,
    format: Annotated[
        str, Option(metavar="NAME", help="text, markdown, html, latex, tabular, csv or json.")
    ] = "text",
    where: Where = None,
    parameter: Parameter = None,
    versus: Versus = None,
    rows: Annotated[
        str | None,
        Option(metavar="KEY,...", help="Down the side: swept keys, method, T, parameter, measure."),
    ] = None,
    columns: Annotated[str | None, Option(metavar="KEY,...", help="Across the top.")] = None,
    caption: Annotated[
        str | None, Option(metavar="TEXT", help="Replaces the one that states the model.")
    ] = None,
    raw_caption: Annotated[
        bool, Option("--raw-caption", help="Pass the caption to LaTeX as it is, unescaped.")
    ] = False,
    label: Annotated[str | None, Option(metavar="NAME", help="For LaTeX's \\ref.")] = None,
    digits: Annotated[
        int | None, Option(metavar="N", help="Decimals; by default what the MCSEs warrant.")
    ] = None,
) -> None:
    """Print the paper's relative errors, or other measures, each with its MCSE."""
    from jhmc.analysis.measures import PAPER
    from jhmc.report.tables import table

    options: dict[str, Any] = {"rows": rows, "columns": columns, "digits": digits}
    options |= {"caption": caption, "raw_caption": raw_caption, "label": label, "versus": versus}
    result = table(_opened(runs), measures or PAPER, where or (), parameter, **options)
    print(result.render(format), end="")


def plot(
    runs: Runs = None,
    kind: Annotated[
        str,
        Option(
            metavar="NAME", help="Such as histogram, qq, scatter, rmse, coverage, sweep, heatmap."
        ),
    ] = "histogram",
    out: Annotated[Path | None, Option(metavar="DIR", help="By default the run's folder.")] = None,
    format: Annotated[str, Option(metavar="png|pdf|svg")] = "png",
    where: Where = None,
    parameter: Parameter = None,
    versus: Versus = None,
    scaling: Annotated[
        str, Option(metavar="NAME", help="deterministic, or random: (5.3) and (5.9).")
    ] = "deterministic",
    measure: Annotated[str | None, Option(metavar="NAME", help="For sweep and heatmap.")] = None,
    x: Annotated[str | None, Option("--x", metavar="KEY", help="T, method or a swept key.")] = None,
    y: Annotated[str | None, Option("--y", metavar="KEY", help="A heat map's other key.")] = None,
    panels: Annotated[
        str | None, Option(metavar="KEY,...", help="A panel for each value; the last runs across.")
    ] = None,
    title: Annotated[
        str | None, Option(metavar="TEXT", help="Replaces the one that states the model.")
    ] = None,
    no_title: Annotated[bool, Option("--no-title", help="Leave it to a caption.")] = False,
    width: Annotated[float | None, Option(metavar="INCHES", show_default="6.8")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw the normalised errors under their limit densities, or another kind of figure."""
    from jhmc.report.plots import plot

    options: dict[str, Any] = {"where": where or (), "parameter": parameter, "versus": versus}
    options |= {"scaling": scaling, "measure": measure, "x": x, "y": y, "panels": panels}
    options |= {"title": not no_title and (title or True)} | (
        {} if width is None else {"width": width}
    )
    for path in plot(_opened(runs), kind, out=out, format=format, overwrite=overwrite, **options):
        print(path)


def export(
    run: Annotated[Path, Argument(help="A run's folder.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .csv or .npz file.")],
    where: Where = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a row for each path, horizon, method and cell."""
    from jhmc.report.export import export

    print(export(run, out, where or (), overwrite=overwrite))


def _opened(folders: list[Path] | None) -> list["Run"]:
    from jhmc.analysis.run import open_runs

    runs = open_runs(folders)
    if not folders:
        say(f"Using {', '.join(str(run.folder) for run in runs)}")
    return runs
