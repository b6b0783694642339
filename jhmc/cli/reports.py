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


def table(
    runs: Runs = None,
    measures: Annotated[
        str | None, Option(metavar="NAME,...|all", help="Such as bias,sd,rmse,coverage.")
    ] = None,
    format: Annotated[
        str, Option(metavar="NAME", help="text, csv, json, markdown or latex.")
    ] = "text",
    where: Where = None,
    parameter: Annotated[str | None, Option(metavar="NAME", help="Only this one.")] = None,
    versus: Annotated[
        str | None, Option(metavar="METHOD", help="Each other method less this one, path by path.")
    ] = None,
) -> None:
    """Print the paper's relative errors, or other measures, each with its MCSE."""
    from jhmc.analysis.measures import PAPER
    from jhmc.report.tables import table

    print(
        table(_opened(runs), measures or PAPER, where or (), parameter, versus=versus).render(
            format
        ),
        end="",
    )


def plot(
    runs: Runs = None,
    kind: Annotated[
        str,
        Option(metavar="NAME", help="histogram, qq, scatter, rmse, coverage, sweep or heatmap."),
    ] = "histogram",
    out: Annotated[Path | None, Option(metavar="DIR", help="By default the run's folder.")] = None,
    format: Annotated[str, Option(metavar="png|pdf|svg")] = "png",
    where: Where = None,
    scaling: Annotated[
        str, Option(metavar="NAME", help="deterministic, or random: (5.3) and (5.9).")
    ] = "deterministic",
    measure: Annotated[str | None, Option(metavar="NAME", help="For sweep and heatmap.")] = None,
    parameter: Annotated[str | None, Option(metavar="NAME", help="Only this panel.")] = None,
    x: Annotated[str | None, Option("--x", metavar="KEY", help="T, method or a swept key.")] = None,
    y: Annotated[str | None, Option("--y", metavar="KEY", help="A heat map's other key.")] = None,
) -> None:
    """Draw the normalised errors under their limit densities, or another kind of figure."""
    from jhmc.report.plots import plot

    options: dict[str, Any] = {"scaling": scaling, "measure": measure, "parameter": parameter}
    for path in plot(
        _opened(runs), kind, out=out, format=format, where=where or (), x=x, y=y, **options
    ):
        print(path)


def export(
    run: Annotated[Path, Argument(help="A run's folder.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .csv or .npz file.")],
    where: Where = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a file that jhmc did not write.")
    ] = False,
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
