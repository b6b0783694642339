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
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="Set a dotted key of the config to a YAML value, as in model.kappa=2. Setting a swept "
        "key pins it. May be repeated.",
    ),
]
Workers = Annotated[
    int | None,
    Option(
        metavar="N",
        help="Cores to use. By default, all that the affinity, the container's quota and "
        "SLURM_CPUS_PER_TASK allow. No number depends on it.",
        show_default=False,
    ),
]
Engine = Annotated[
    str,
    Option(
        metavar="auto|numpy|numba",
        help="The loop that draws paths on a grid. Both give the same paths, and auto takes numba "
        "if it is installed and saves more than its start-up.",
    ),
]
OverwriteFiles = Annotated[
    bool, Option("--overwrite", help="Replace files that jhmc did not write.")
]
Plugins = Annotated[
    list[Path] | None,
    Option(
        "--plugin",
        metavar="FILE",
        help="A Python file of your own estimators, observers or jump laws. May be repeated.",
    ),
]


def _load(plugins: list[Path] | None) -> None:
    if plugins:
        from jhmc.estimators.loading import load_plugins

        load_plugins(plugins)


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
        bool,
        Option(
            "--dry-run",
            help="Write nothing. Print each cell with its defaults filled in, and estimate the "
            "time, the disk and the paths that a target precision needs.",
        ),
    ] = False,
    overwrite: Annotated[
        bool,
        Option(
            "--overwrite",
            help="Replace the run in the folder, with its table and plots. Other files stay.",
        ),
    ] = False,
    redo: Annotated[
        list[str] | None,
        Option(
            metavar="METHOD",
            help="Draw this method again, or drop it if the config no longer has it, and keep the "
            "rest. May be repeated.",
        ),
    ] = None,
) -> None:
    """Run a study, or finish one, and print its table.

    The run's folder gets the result of every path, table.txt, table.csv and the histograms.

    Run again, it draws only the paths that the folder lacks. It exits with 1 if no path is usable.
    """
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
    overwrite: Annotated[
        bool,
        Option("--overwrite", help="Simulate anew, and replace files that jhmc did not write."),
    ] = False,
) -> None:
    """Make the paper's Table 1 and Figures 1-3, with a verdict on each number.

    It runs the shipped configs subcritical, critical and jumps.

    It exits with 1 if an entry differs from the published one by more than Monte Carlo error.
    """
    with progress_bar() as progress:
        from jhmc.paper.reproduce import reproduce

        options: dict[str, Any] = {"workers": workers, "engine": engine, "overwrite": overwrite}
        result = reproduce(out, progress=progress, **options)
    print(result.render(), wrap(result.boundary), sep="\n")
    say(f"table1.* and figure1.png to figure3.png are in {out}")
    if not result.agrees:
        raise typer.Exit(1)


def check(
    saved: Annotated[Path, Argument(help="The folder of saved outputs.")] = Path(
        "results/reference"
    ),
    statistical: Annotated[
        bool,
        Option(
            "--statistical",
            help="Allow 4.5 combined MCSEs, and skip the entries that a few paths dominate. This "
            "serves where numpy's random streams have changed.",
        ),
    ] = False,
    update: Annotated[bool, Option("--update", help="Save the outputs anew.")] = False,
    overwrite: OverwriteFiles = False,
    workers: Workers = None,
    engine: Engine = "auto",
) -> None:
    """Rerun the paper's experiments, and fail if a saved number has changed.

    Each measure must agree with the saved one to a millionth of its Monte Carlo standard error.
    """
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
    out: Annotated[
        Path, Option(metavar="FILE", help="A .csv file, or a picture: .png, .pdf or .svg.")
    ],
    count: Annotated[int, Option("--paths", metavar="N", help="How many paths.")] = 1,
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The method whose paths to draw, with its noise. By default it is the first that "
            "has every, or else the first on a grid.",
        ),
    ] = None,
    every: Annotated[
        str | None,
        Option(
            metavar="TIME", help="The time between rows, such as 1/252, in place of the method's."
        ),
    ] = None,
    overrides: Set = None,
    plugins: Plugins = None,
    overwrite: OverwriteFiles = False,
) -> None:
    """Write whole sample paths of a config, as a table or a picture.

    The columns are path, t, Y, log_S, L and jump, and also Y_jump where the variance jumps.

    A jump is the sum of those since the row before. A sweep must be pinned to one cell with --set.
    """
    from jhmc.report.paths import check_paths_file, write_paths
    from jhmc.runner.sample_paths import sample_paths

    inputs = [config, *(plugins or ())]
    check_paths_file(out, overwrite, inputs)
    _load(plugins)
    drawn = sample_paths(config, count, method=method, every=every, overrides=overrides or ())
    print(write_paths(drawn, out, overwrite, inputs))


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to put them.")] = Path("configs"),
) -> None:
    """Copy out the shipped configs and example estimators, to edit. Files that exist are kept."""
    from jhmc.config.shipped import examples, init

    copies = init(folder)
    for copy in copies:
        print(copy)
    if kept := len(examples()) - len(copies):
        say(f"{kept} were in {folder} already, and are left as they are.")
