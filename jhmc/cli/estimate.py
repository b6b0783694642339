"""`jhmc estimate`."""

import re
from dataclasses import fields
from enum import StrEnum
from pathlib import Path
from shlex import quote
from typing import Annotated, Any

import typer
from typer import Option

from jhmc.cli.terminal import progress_bar, say
from jhmc.errors import InputError

_COLUMNS, _ROWS, _READING = "Columns, by name or number", "Rows", "Reading"
_MODEL, _OUTPUT = "Model", "Output"
# A list, so that an option given twice is refused and not decided by its order.
_Once = list[str] | None
_Repeatable = list[str] | None
MAX_FORECASTS = 1000


class Format(StrEnum):
    text = "text"
    json = "json"


def _option(panel: str, metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel=panel)


def _flag(panel: str, name: str, help: str) -> Any:
    return Option(name, help=help, rich_help_panel=panel, show_default=False)


def _column(help: str) -> Any:
    return _option(_COLUMNS, "COLUMN", help)


def estimate(
    context: typer.Context,
    files: Annotated[
        list[Path],
        typer.Argument(
            help="Prices as CSV (also .gz or .zip), Excel or Parquet. A second file holds their "
            "variance, and is joined by date."
        ),
    ],
    price: Annotated[_Once, _column("The prices. By default Adj Close, Close, ...")] = None,
    returns: Annotated[_Once, _column("Simple returns, in place of prices.")] = None,
    variance: Annotated[_Once, _column("A year's variance, such as 0.04.")] = None,
    volatility: Annotated[_Once, _column("A year's volatility, such as 0.2.")] = None,
    realised: Annotated[_Once, _column("Each step's realised variance, not annualised.")] = None,
    date: Annotated[_Once, _column("The dates.")] = None,
    log: Annotated[bool, _flag(_COLUMNS, "--log", "Log prices, or log returns.")] = False,
    percent: Annotated[
        bool, _flag(_COLUMNS, "--percent", "Returns like 1.5, volatility 20 or variance 400.")
    ] = False,
    price_only: Annotated[
        bool, _flag(_COLUMNS, "--price-only", "Leave the file's variance unused.")
    ] = False,
    start: Annotated[
        str | None, _option(_ROWS, "DATE", "The first date, as 2010 or 2010-06-30.", "--from")
    ] = None,
    end: Annotated[str | None, _option(_ROWS, "DATE", "The last date, included.", "--to")] = None,
    skip: Annotated[
        _Repeatable,
        _option(_ROWS, "DATE", "Leave out the step that ends here, such as a split. Repeatable."),
    ] = None,
    ticker: Annotated[_Once, _option(_ROWS, "SYMBOL", "One asset of several.")] = None,
    sheet: Annotated[_Once, _option(_ROWS, "NAME", "One sheet of a workbook.")] = None,
    path: Annotated[int | None, _option(_ROWS, "N", "One path of `jhmc paths`.")] = None,
    dt: Annotated[
        str | None,
        _option(_READING, "YEARS", "The step, such as 1/252. By default from the dates."),
    ] = None,
    day_first: Annotated[
        bool | None, _flag(_READING, "--day-first/--month-first", "How to read 01/02/2024.")
    ] = None,
    decimal: Annotated[str | None, _option(_READING, "MARK", "The decimal mark: . or ,")] = None,
    encoding: Annotated[str, _option(_READING, "NAME", "Of a text file, such as gbk.")] = "utf-8",
    trust_units: Annotated[
        bool, _flag(_READING, "--trust-units", "Accept columns that look wrong.")
    ] = False,
    jumps: Annotated[
        _Once,
        _option(
            _MODEL,
            "MODEL",
            "What jumps: none, price (the default), or both the price and its variance.",
        ),
    ] = None,
    fix: Annotated[
        _Repeatable,
        _option(_MODEL, "NAME=VALUE", "Hold a parameter, such as rho=-0.7. Repeatable."),
    ] = None,
    parameters: Annotated[
        _Once,
        _option(
            _MODEL,
            "FIT.json",
            "Hold every parameter at an earlier answer of --format json, and only filter the "
            "rows. --fix overrides it.",
        ),
    ] = None,
    intervals: Annotated[
        bool,
        _flag(
            _MODEL,
            "--intervals/--no-intervals",
            "Without intervals the fit is quicker, and parameters get standard errors alone.",
        ),
    ] = True,
    forecast: Annotated[
        _Repeatable,
        _option(
            _OUTPUT,
            "STEPS",
            "Forecast the log return so many rows ahead, such as 1,10: its volatility, and its "
            "quantile and shortfall at 1% and 5%.",
        ),
    ] = None,
    format: Annotated[Format, _option(_OUTPUT, "text|json", "The answer's form.")] = Format.text,
    states: Annotated[
        Path | None, _option(_OUTPUT, "FILE", "Each date's variance and jump probability, as CSV.")
    ] = None,
    plot: Annotated[
        Path | None, _option(_OUTPUT, "FILE", "Volatility, jumps and residuals: PNG, PDF or SVG.")
    ] = None,
    config: Annotated[
        Path | None, _option(_OUTPUT, "FILE", "A config at the estimates, for `jhmc simulate`.")
    ] = None,
    overwrite: Annotated[
        bool, _flag(_OUTPUT, "--overwrite", "Replace files that jhmc did not write.")
    ] = False,
) -> None:
    """Fit the model to prices or returns, with or without their variance, and forecast from it."""
    from jhmc.data.estimate import estimate_files
    from jhmc.data.held import held_parameters
    from jhmc.data.reading.options import ReadingOptions
    from jhmc.files import check_output
    from jhmc.report.estimate import as_json, as_text, check_suffix

    earlier_fit = Path(name) if (name := _once("parameters", parameters)) is not None else None
    inputs = [file.expanduser() for file in (*files, earlier_fit) if file]
    for output, file in {"config": config, "states": states, "plot": plot}.items():
        if file:
            check_output(file, overwrite, inputs)
            check_suffix(file, output)
    horizons = _horizons(forecast)
    reading = {f.name: _once(f.name, context.params[f.name]) for f in fields(ReadingOptions)}
    with progress_bar(resumable=False) as progress:
        result = estimate_files(
            *files,
            dt=dt,
            fix=held_parameters(earlier_fit, fix or ()) or None,
            jumps=_once("jumps", jumps),
            skip=_items(skip),
            intervals=intervals,
            trust_units=trust_units,
            progress=progress,
            **reading,
        )
    # After a failed search the findings are still printed, and then the forecast is refused.
    forecasts = [result.forecast(steps) for steps in horizons if result.fit.parameters]
    answer = as_json if format is Format.json else as_text
    print(answer(result, forecasts), flush=True)
    for note in result.notes:
        say(f"Note: {note}")
    if horizons and not forecasts:
        raise InputError("there is no forecast, since the fit failed; see its findings")
    if config:  # first, since the estimates may not make one
        from jhmc.report.next_study import write_study_config

        write_study_config(result, config, overwrite=overwrite)
        say(f"Wrote {config}. Next: jhmc simulate {quote(str(config))}")
    if states:
        from jhmc.report.states import write_states

        say(f"Wrote {write_states(result, states, overwrite=overwrite)}")
    if plot:
        from jhmc.report.figures.estimate import plot_estimate

        say(f"Wrote {plot_estimate(result, plot, overwrite=overwrite)}")


def _once(option: str, values: Any) -> Any:
    """The value of an option, which was gathered in a list if it must not be repeated."""
    if not isinstance(values, list | tuple):
        return values
    if len(set(values)) > 1:
        raise InputError(
            f"--{option} is given {len(values)} times; run jhmc estimate once for each"
        )
    return values[0] if values else None


def _items(values: _Repeatable) -> list[str]:
    """Of an option that is repeated, or that has commas."""
    return [item.strip() for value in values or () for item in value.split(",")]


def _horizons(forecast: _Repeatable) -> list[int]:
    items = _items(forecast)
    for item in items:
        if not re.fullmatch(r"[1-9][0-9]{0,11}", item):
            raise InputError(
                f"--forecast has {item[:20]!r}; give whole numbers of rows from 1, such as 1,10"
            )
    if len(items) > MAX_FORECASTS:
        raise InputError(f"--forecast takes at most {MAX_FORECASTS} numbers, not {len(items):,}")
    return sorted(set(map(int, items)))
