"""A row of panels under a title and a legend, and the words that label them."""

import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from jhmc.analysis.sample import Sample
from jhmc.config.study import Value, show
from jhmc.model.status import Status
from jhmc.report.figures.style import WIDTH, literal, new_figure, save
from jhmc.report.tables import short_keys
from jhmc.text import printable

_LINE = 0.17  # inches, for a line of text


@contextmanager
def panels(
    path: Path, count: int, title: str, entries: Sequence[str], height: float = 1.55
) -> Iterator[list[Axes]]:
    """Yield `count` axes, then add a legend and save. `entries` are the legend's labels.

    The margins are set by hand: an automatic layout would draw the figure twice.
    """
    columns = min(count, 3)
    rows = math.ceil(count / columns)
    title = textwrap.fill(title, 115)
    across = max(1, min(len(entries), 112 // (8 + max(map(len, entries), default=0))))
    lines = title.count("\n") + 1 if title else 0
    top = 0.22 + _LINE * (lines + math.ceil(len(entries) / across))
    total = top + rows * (height + 0.72) - 0.04
    with new_figure(total) as figure, warnings.catch_warnings():
        # A name in a script that the fonts lack shows as boxes, which says it well enough.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        width = WIDTH / columns if columns > 1 else 4.6
        left = (WIDTH - columns * width) / 2
        axes = []
        for i in range(count):
            x, y = (
                left + i % columns * width + 0.56,
                total - top - height - i // columns * (height + 0.72),
            )
            axes.append(
                figure.add_axes((x / WIDTH, y / total, (width - 0.66) / WIDTH, height / total))
            )
        yield axes
        figure.text(0.5, 1 - 0.05 / total, title, ha="center", va="top")
        handles: dict[str | None, Artist] = {}
        for ax in axes:
            handles |= {a.get_gid(): a for a in (*ax.patches, *ax.lines) if a.get_gid()}
        shown = [entry for entry in dict.fromkeys(entries) if entry in handles]
        if shown:
            figure.legend(
                [handles[entry] for entry in shown],
                [f" {entry}" for entry in shown],  # a leading underscore would hide the entry
                loc="upper center",
                bbox_to_anchor=(0.5, 1 - _LINE * lines / total),
                ncols=across,
                handlelength=2.6,
                handletextpad=0.3,
                labelspacing=0.25,  # so that a row takes no more than _LINE
            )
        save(figure, path)


def words(keys: Mapping[str, Value], short: Mapping[str, str] | None = None) -> str:
    """Such as "paper, T = 300", safe to draw."""
    short = short or short_keys(keys)
    parts = (show(v) if k == "method" else f"{short[k]} = {show(v)}" for k, v in keys.items())
    return literal(printable(", ".join(parts)))


def counts(n: int, done: int, planned: int, lead: str = "", fate: str = "failed") -> str:
    """What a legend must say where paths failed or are still to be drawn."""
    failed = [f"{done - n:,} of {done:,} paths {fate}"] if n < done else []
    partial = [f"partial: {done:,} of {planned:,}"] if done < planned else []
    return f" ({lead}{'; '.join(failed + partial)})" if failed or partial else ""


def entry(sample: Sample, label: str | None = None) -> str:
    usable = sample.done - sample.failed
    text = words({"method": label or sample.name}) + counts(usable, sample.done, sample.planned)
    withheld = int((sample.columns(["status"])["status"] == Status.WITHHELD).sum())
    return text + f" (values withheld on {withheld:,} paths)" * bool(withheld)
