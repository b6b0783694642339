"""`jhmc estimate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from jhmc.cli.terminal import say


class Format(StrEnum):
    text = "text"
    json = "json"


def _column(help: str) -> Any:
    return typer.Option(metavar="COLUMN", help=help)


def estimate(
    files: Annotated[
        list[Path],
        typer.Argument(
            help="A CSV file of prices, and perhaps a second with their variance or volatility.",
        ),
    ],
    price: Annotated[str | None, _column("The prices. By default Adj Close, Close, ...")] = None,
    variance: Annotated[str | None, _column("A year's variance, such as 0.04.")] = None,
    volatility: Annotated[str | None, _column("A year's volatility, such as 0.2.")] = None,
    percent: Annotated[
        bool, typer.Option("--percent", help="The volatility is like 20, or the variance like 400.")
    ] = False,
    price_only: Annotated[
        bool, typer.Option("--price-only", help="Leave the file's variance unused.")
    ] = False,
    log: Annotated[bool, typer.Option("--log", help="The prices are logarithms.")] = False,
    dt: Annotated[
        str | None,
        typer.Option(metavar="YEARS", help="The step, such as 1/252. By default from the dates."),
    ] = None,
    date: Annotated[str | None, _column("The dates.")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")
    ] = None,
    path: Annotated[
        int | None, typer.Option(metavar="N", help="Which of the paths that `jhmc paths` wrote.")
    ] = None,
    trust_units: Annotated[
        bool, typer.Option("--trust-units", help="Accept units that look wrong.")
    ] = False,
    format: Annotated[Format, typer.Option(help="The form of the answer.")] = Format.text,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the series, jumps and residuals: PNG, PDF or SVG."),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a config at the estimates, for `jhmc simulate`."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --config replace a different file.")
    ] = False,
) -> None:
    """Estimate the model from prices and their variance, or from prices alone."""
    from jhmc.data.estimate import estimate_files
    from jhmc.report.estimate import as_json, as_text

    result = estimate_files(
        *files,
        price=price,
        variance=variance,
        volatility=volatility,
        percent=percent,
        dt=dt,
        log=log,
        price_only=price_only,
        date=date,
        day_first=day_first,
        path=path,
        trust_units=trust_units,
    )
    print(as_json(result) if format is Format.json else as_text(result), flush=True)
    for note in result.notes:
        say(f"Note: {note}")
    if config:
        from shlex import quote

        from jhmc.report.next_study import write_study_config

        write_study_config(result, config, overwrite=overwrite)
        say(f"Wrote {config}. Next: jhmc simulate {quote(str(config))}")
    if plot:
        from jhmc.report.figures.estimate import plot_estimate

        say(f"Wrote {plot_estimate(result, plot)}")
