"""Tables of measures: a block for each run and measure, and a row for each sample."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from jhmc.analysis.measures import MEASURES, PAPER, measure_names
from jhmc.analysis.run import Runs, open_runs, selected
from jhmc.analysis.selection import Where, conditions
from jhmc.analysis.summary import Row, summarise
from jhmc.config.study import show
from jhmc.errors import InputError, unknown
from jhmc.report.layout import GREEK, LAYOUTS, Block, Text, Typeset, with_mcse
from jhmc.report.records import RECORDS, Record

SUFFIXES = {"text": "txt", "csv": "csv", "json": "json", "markdown": "md", "latex": "tex"}
DAGGER = "† A few paths dominate this entry, so neither it nor its MCSE is reliable."

_REASONS = {
    "nonpositive_y": "reached Y ≤ 0",
    "not_finite": "gave a number that is not finite",
    "raised": "made the estimator raise",
    "no_fit": "could not be fitted",
}


class Printable(ABC):
    """Something that prints as a table, and comes in every format."""

    @abstractmethod
    def blocks(self) -> list[Block]: ...

    @abstractmethod
    def records(self) -> list[Record]:
        """Tidy rows, as `pandas.DataFrame` takes them."""

    def render(self, format: str = "text") -> str:
        if format not in SUFFIXES:
            raise InputError(unknown("format", format, SUFFIXES))
        return (
            RECORDS[format](self.records()) if format in RECORDS else LAYOUTS[format](self.blocks())
        )

    def __repr__(self) -> str:
        return self.render()


@dataclass(frozen=True, repr=False)
class Table(Printable):
    rows: list[Row]
    measures: list[str]

    def records(self) -> list[Record]:
        swept = {key: None for row in self.rows for key in row.keys if key not in ("method", "T")}
        return [
            {"run": row.run, **swept, **row.keys}
            | {key: getattr(row, key) for key in ("parameter", "measure", "value", "mcse", "n")}
            | {"done": row.done, "planned": row.planned, "flags": " ".join(row.codes)}
            for row in self.rows
        ]

    def blocks(self) -> list[Block]:
        groups: dict[tuple[str, str], list[Row]] = {
            (run, measure): []
            for run in dict.fromkeys(r.run for r in self.rows)
            for measure in self.measures
        }
        for row in self.rows:
            groups[row.run, row.measure].append(row)
        return [_block(rows) for rows in groups.values() if rows]


def table(
    runs: Runs = None,
    measures: str | Iterable[str] = PAPER,
    where: Where = (),
    parameter: str | None = None,
    *,
    versus: str | None = None,
) -> Table:
    """Measures of stored runs, each with its MCSE. By default, the paper's relative errors.

    `measures` is names, or "all". `where` picks samples, as in {"T": 300, "model.sigma": 0.2}.
    """
    names, where = measure_names(measures), conditions(where)
    rows = [
        row
        for run in selected(open_runs(runs), where)
        for row in summarise(run, names, where, versus)
    ]
    if not rows:
        raise InputError(f"{', '.join(names)}: not defined for these methods and parameters")
    valid = dict.fromkeys(row.parameter for row in rows)
    if parameter is not None and parameter not in valid:
        raise InputError(unknown("parameter", parameter, valid))
    return Table(
        [row for row in rows if parameter in (None, row.parameter)],
        list(dict.fromkeys([*names, *(row.measure for row in rows)])),
    )


def short_keys(keys: Iterable[str]) -> dict[str, str]:
    """Each dotted key's last part, where that is enough to tell it from the others."""
    last = {key: key.rsplit(".", 1)[-1] for key in keys}
    ends = list(last.values())
    return {
        k: end if ends.count(end) == 1 else k.removeprefix("methods.") for k, end in last.items()
    }


def _block(rows: list[Row]) -> Block:
    first, measure = rows[0], MEASURES[rows[0].measure]
    # A method that a swept key does not affect gets one line, with "any" under that key.
    samples: dict[tuple[object, ...], list[Row]] = {}
    for row in rows:
        samples.setdefault(row.source, []).append(row)
    parameters = list(dict.fromkeys(row.parameter for row in rows))
    short = short_keys(first.keys)
    varying = [key for key in first.keys if len({row.keys[key] for row in rows}) > 1] or ["T"]
    counted = any(row.n != first.planned or row.planned != first.planned for row in rows)

    heading: Text = f"{measure.title}."
    if measure.formula:
        plain, latex = measure.formula
        heading = Typeset(f"{measure.title}: {plain}.", f"{measure.title}: ${latex}$.")
    fixed = [f"{short[k]} = {show(v)}" for k, v in first.keys.items() if k not in varying]
    about = [f"Run {first.run}", *fixed, *([] if counted else [f"{first.planned:,} paths"])]

    def line(alike: list[Row]) -> list[Text]:
        some, sample = alike[0], {row.parameter: row for row in alike}
        n = "–".join(map(str, sorted({f(row.n for row in alike) for f in (min, max)})))
        return [
            *(
                show(some.keys[key]) if all(r.keys[key] == some.keys[key] for r in alike) else "any"
                for key in varying
            ),
            *([f"{n} of {some.planned}"] if counted else []),
            *(
                with_mcse(r.value, r.mcse, r.dominated) if (r := sample.get(p)) else ""
                for p in parameters
            ),
        ]

    labels = [short[key] for key in varying] + ["n"] * counted
    symbols = [", ".join(GREEK.get(name, name) for name in p.split(",")) for p in parameters]
    title = [heading, f"{', '.join(about)}. MCSEs in parentheses."]
    lines = [line(sample) for sample in samples.values()]
    return Block(title, [*labels, *symbols], lines, len(labels), list(_notes(rows)))


def _notes(rows: list[Row]) -> Iterator[str]:
    for flag in dict.fromkeys(flag for row in rows for flag in row.flags):
        yield f"{flag.mark} {flag.note}".strip()
    stored = {tuple(row.keys.values()): (row.done, row.planned) for row in rows}
    per_method = {key[:-1]: counts for key, counts in stored.items()}
    done, planned = map(sum, zip(*per_method.values(), strict=True))
    if done < planned:
        yield f"Partial run: {done:,} of {planned:,} paths are stored. Simulate again to finish it."
    if reasons := dict.fromkeys(s.name.lower() for row in rows for s, _ in row.failures):
        why = " or ".join(_REASONS[reason] for reason in reasons)
        yield f"Some paths failed: they {why}. Measures are over the n surviving paths only."
    if any(row.n < row.done and not row.failures for row in rows):
        yield "Some values were withheld. Measures are over the n paths that gave one."
