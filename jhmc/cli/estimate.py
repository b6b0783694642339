"""`jhmc estimate`."""

from enum import StrEnum
from pathlib import Path
from shlex import quote
from typing import Annotated, Any

import typer
from typer import Option

from jhmc.cli.terminal import progress_bar, say
from jhmc.errors import InputError

_COLUMNS, _ROWS, _READING, _OUTPUT = "Columns, by name or number", "Rows", "Reading", "Output"
# A list, so that an option given twice is refused and not decided by its order.
_Once = list[str] | None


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
    files: Annotated[
        list[Path],
        typer.Argument(
            help="Prices as CSV, Excel or Parquet, and perhaps a file of their variance."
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
        str | None, _option(_ROWS, "DATE", "The first, as 2010 or 2010-06-30.", "--from")
    ] = None,
    end: Annotated[str | None, _option(_ROWS, "DATE", "The last, included.", "--to")] = None,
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
    """Fit the model to prices or returns, with or without their variance."""
    from jhmc.data.estimate import estimate_files
    from jhmc.files import check_output
    from jhmc.report.estimate import as_json, as_text, check_suffix

    for output, file in {"config": config, "states": states, "plot": plot}.items():
        if file:
            check_output(file, overwrite, [given.expanduser() for given in files])
            check_suffix(file, output)
    with progress_bar(resumable=False) as progress:
        result = estimate_files(
            *files,
            price=_one("--price", price),
            returns=_one("--returns", returns),
            variance=_one("--variance", variance),
            volatility=_one("--volatility", volatility),
            realised=_one("--realised", realised),
            date=_one("--date", date),
            log=log,
            percent=percent,
            price_only=price_only,
            start=start,
            end=end,
            ticker=_one("--ticker", ticker),
            sheet=_one("--sheet", sheet),
            path=path,
            dt=dt,
            day_first=day_first,
            decimal=decimal,
            encoding=encoding,
            trust_units=trust_units,
            progress=progress,
        )
    print(as_json(result) if format is Format.json else as_text(result), flush=True)
    for note in result.notes:
        say(f"Note: {note}")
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


def _one(option: str, values: _Once) -> str | None:
    if values and len(set(values)) > 1:
        raise InputError(f"{option} is given {len(values)} times; run jhmc estimate once for each")
    return values[0] if values else None
