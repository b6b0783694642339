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
    Option(
        metavar="KEY=VALUE", help="Keep this value of T, method or a swept key. May be repeated."
    ),
]
Parameter = Annotated[str | None, Option(metavar="NAME,...", help="Only these outputs.")]
Versus = Annotated[
    str | None,
    Option(
        metavar="METHOD", help="Each other method less this one, over the paths that both have."
    ),
]
NoControls = Annotated[
    bool, Option("--no-controls", help="Plain averages, for a run that has control variates.")
]
Alpha = Annotated[float, Option(metavar="LEVEL", help="The level of the tests.")]
Null = Annotated[
    list[str] | None,
    Option(
        metavar="KEY=VALUE",
        help="The swept value at which the hypothesis holds, for size_adjusted_power.",
    ),
]
Given = Annotated[
    list[str] | None,
    Option(
        metavar="CONDITION",
        help="Only the paths on which an output, jump_count or integrated_variance meets this, as "
        'in "jump_count>0". May be repeated.',
    ),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a file that jhmc did not write.")]


def table(
    runs: Runs = None,
    measures: Annotated[
        str | None,
        Option(
            metavar="NAME,...|all", help="Such as bias,sd,rmse,coverage. By default, the paper's."
        ),
    ] = None,
    format: Annotated[
        str, Option(metavar="NAME", help="text, markdown, html, latex, tabular, csv or json.")
    ] = "text",
    where: Where = None,
    parameter: Parameter = None,
    versus: Versus = None,
    no_controls: NoControls = False,
    alpha: Alpha = 0.05,
    null: Null = None,
    given: Given = None,
    rows: Annotated[
        str | None,
        Option(metavar="KEY,...", help="Down the side: swept keys, method, T, parameter, measure."),
    ] = None,
    columns: Annotated[
        str | None,
        Option(
            metavar="KEY,...", help="Across the top. Keys that are left out go to the other side."
        ),
    ] = None,
    caption: Annotated[
        str | None, Option(metavar="TEXT", help="Your own. What is between $ signs is mathematics.")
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
    from jhmc.report.tables import table

    options: dict[str, Any] = {"rows": rows, "columns": columns, "digits": digits}
    options |= {"caption": caption, "raw_caption": raw_caption, "label": label, "versus": versus}
    options |= {"controls": not no_controls, "alpha": alpha, "null": null, "given": given}
    result = table(_opened(runs), measures or None, where or (), parameter, **options)
    print(result.render(format), end="")


def plot(
    runs: Runs = None,
    kind: Annotated[
        str,
        Option(
            metavar="NAME",
            help="Of the paths: histogram, qq, scatter or zip. Of a measure: rmse, "
            "coverage, signature, sweep or heatmap.",
        ),
    ] = "histogram",
    out: Annotated[Path | None, Option(metavar="DIR", help="By default the run's folder.")] = None,
    format: Annotated[str, Option(metavar="png|pdf|svg", help="The type of file.")] = "png",
    where: Where = None,
    parameter: Parameter = None,
    versus: Versus = None,
    no_controls: NoControls = False,
    alpha: Alpha = 0.05,
    null: Null = None,
    given: Given = None,
    scaling: Annotated[
        str, Option(metavar="NAME", help="deterministic, or random: (5.3) and (5.9).")
    ] = "deterministic",
    measure: Annotated[
        str | None,
        Option(metavar="NAME", help="For sweep and heatmap (by default bias) or signature (mean)."),
    ] = None,
    x: Annotated[
        str | None,
        Option(
            "--x", metavar="KEY", help="T, method, a swept key, or the methods' every, noise or dt."
        ),
    ] = None,
    y: Annotated[str | None, Option("--y", metavar="KEY", help="A heat map's other key.")] = None,
    panels: Annotated[
        str | None, Option(metavar="KEY,...", help="A panel for each value; the last runs across.")
    ] = None,
    title: Annotated[
        str | None, Option(metavar="TEXT", help="Your own. What is between $ signs is mathematics.")
    ] = None,
    no_title: Annotated[
        bool, Option("--no-title", help="Leave out the title, for a figure with a caption.")
    ] = False,
    width: Annotated[float, Option(metavar="INCHES", help="Text is 9 pt at any width.")] = 6.8,
    overwrite: Overwrite = False,
) -> None:
    """Draw the normalised errors under their limit densities, or another kind of figure."""
    from jhmc.report.plots import plot

    options: dict[str, Any] = {"where": where or (), "parameter": parameter, "versus": versus}
    options |= {"scaling": scaling, "measure": measure, "x": x, "y": y, "panels": panels}
    options |= {"controls": not no_controls, "alpha": alpha, "null": null, "given": given}
    options |= {"title": False if no_title else title or True, "width": width}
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
