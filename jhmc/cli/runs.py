"""The commands that simulate."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from jhmc.cli.terminal import progress_bar, say
from jhmc.errors import RunError
from jhmc.text import wrap

Config = Annotated[str, Argument(help="A YAML file, or the name of a shipped config.")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Set a dotted key of the config.")
]
Workers = Annotated[int | None, Option(metavar="N", help="Cores to use.", show_default="all")]
Engine = Annotated[str, Option(metavar="auto|numpy|numba", help="The loop for grids.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the run that is there.")]
OverwriteFiles = Annotated[
    bool, Option("--overwrite", help="Replace files that jhmc did not write.")
]
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE", help="A Python file of your estimators or jump laws."),
]


def _load(plugins: list[Path] | None) -> None:
    for file in plugins or ():
        from jhmc.estimators.registry import load_plugin

        load_plugin(file)


def simulate(
    config: Config,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder.", show_default="results/NAME")
    ] = None,
    overrides: Set = None,
    plugins: Plugins = None,
    workers: Workers = None,
    engine: Engine = "auto",
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Send the work to this Dask scheduler.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the cells, and estimate the time and disk.")
    ] = False,
    overwrite: Overwrite = False,
    redo: Annotated[
        list[str] | None,
        Option(metavar="METHOD", help="Draw this method again, and keep the rest."),
    ] = None,
) -> None:
    """Run a study and print its table. Run again, it resumes."""
    _load(plugins)
    options: dict[str, Any] = {"workers": workers, "engine": engine, "overwrite": overwrite}
    options |= {"overrides": overrides or (), "redo": redo or ()}
    if dry_run:
        from jhmc.runner.dry_run import dry_run as preview

        print(preview(config, out, **options))
        return
    with progress_bar() as progress:
        from jhmc.report.outputs import write_outputs
        from jhmc.runner.simulate import simulate

        run = simulate(config, out, scheduler=scheduler, progress=progress, **options)
        table = write_outputs(run)
    print(table.render(), end="")
    say(f"The run, its table and its histograms are in {run.folder}")
    if not any(row.n for row in table.rows):
        raise RunError("no path is usable; the table says why. Try another scheme, or a longer T")


def reproduce(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("results/reproduce"),
    workers: Workers = None,
    engine: Engine = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Make the paper's Table 1 and Figures 1-3, with a verdict on each number."""
    with progress_bar() as progress:
        from jhmc.paper.reproduce import reproduce

        options: dict[str, Any] = {"workers": workers, "engine": engine, "overwrite": overwrite}
        result = reproduce(out, progress=progress, **options)
    print(result.render(), wrap(result.boundary), sep="\n")
    say(f"table1.* and figure1.png to figure3.png are in {out}")
    if not result.agrees:
        raise typer.Exit(1)


def check(
    saved: Annotated[Path, Argument(help="The saved outputs.")] = Path("results/reference"),
    statistical: Annotated[
        bool, Option("--statistical", help="Compare in MCSE units, not digit by digit.")
    ] = False,
    update: Annotated[bool, Option("--update", help="Save the outputs anew.")] = False,
    overwrite: OverwriteFiles = False,
    workers: Workers = None,
    engine: Engine = "auto",
) -> None:
    """Rerun saved outputs, and fail on any change."""
    with progress_bar(resumable=False) as progress:
        from jhmc.paper.check import check, save_reference

        options: dict[str, Any] = {"workers": workers, "engine": engine, "progress": progress}
        if update:
            say(f"Saved {save_reference(saved, overwrite=overwrite, **options)}")
            return
        result = check(saved, statistical=statistical, **options)
    print(result)
    if not result.passed:
        raise typer.Exit(1)


def paths(
    config: Config,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv, .png, .pdf or .svg file.")],
    count: Annotated[int, Option("--paths", metavar="N", help="How many paths.")] = 1,
    method: Annotated[str | None, Option(metavar="NAME", help="Whose scheme and step.")] = None,
    every: Annotated[
        str | None, Option(metavar="TIME", help="The time between rows, such as 1/252.")
    ] = None,
    overrides: Set = None,
    plugins: Plugins = None,
    overwrite: OverwriteFiles = False,
) -> None:
    """Write sample paths of (t, Y, log S, L), with their jumps."""
    from jhmc.report.paths import check_paths_file, write_paths
    from jhmc.runner.sample_paths import sample_paths

    inputs = [config, *(plugins or ())]
    check_paths_file(out, overwrite, inputs)
    _load(plugins)
    drawn = sample_paths(config, count, method=method, every=every, overrides=overrides or ())
    print(write_paths(drawn, out, overwrite, inputs))


def init(folder: Annotated[Path, Argument(metavar="DIR")] = Path("configs")) -> None:
    """Copy the shipped configs and an example estimator out, to edit."""
    from jhmc.config.shipped import examples, init

    copies = init(folder)
    for copy in copies:
        print(copy)
    if kept := len(examples()) - len(copies):
        say(f"{kept} were in {folder} already, and are left as they are.")
