"""What `jhmc simulate` leaves in a run's folder beside the chunks."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from jhmc.analysis.run import Run
from jhmc.analysis.sample import Sample
from jhmc.analysis.selection import Where
from jhmc.analysis.summary import default_measures
from jhmc.files import NotOursError, write_text
from jhmc.report.tables import Table, table

MOST_FIGURES = 4  # drawing hundreds would take longer than simulating them

log = logging.getLogger(__name__)


def write_outputs(run: Run, overwrite: bool = False) -> Table:
    """Write into a run's folder the table and the histograms that `jhmc simulate` leaves there.

    The files are `table.txt`, `table.csv`, and a histogram for each cell and horizon. Of more than
    four histograms, only the last is drawn. The measures are the config's `measures`, or else the
    paper's relative errors and what the outputs call for.

    Args:
        run: The run, as `simulate` returns it.
        overwrite: Replaces a file of your own that has one of those names. Otherwise that file
            stays, with a warning.

    Returns:
        The `Table`.
    """
    from jhmc.report.plots import plot  # late, so that bad input is refused before matplotlib

    drawn = [{**cell.values, "T": T} for cell in run.cells for T in cell.setting.horizons]
    reader = _ReadingOnce(run, drawn[-1])
    result = table(reader, default_measures(reader))
    for name, format in (("table.txt", "text"), ("table.csv", "csv")):
        with _unless_the_users():
            write_text(run.folder / name, result.render(format), overwrite)
    if len(drawn) > MOST_FIGURES:
        drawn = drawn[-1:]
        log.info("Only the last histogram is drawn; `jhmc plot` draws the others.")
    for where in reversed(drawn):
        with _unless_the_users():
            plot(reader, out=run.folder, where=where, overwrite=overwrite)
        reader.held.clear()
    return replace(result, runs=[run])


class _ReadingOnce(Run):
    """It holds the samples of one figure, so that the table's reading of them serves that too."""

    def __init__(self, run: Run, where: Where) -> None:
        vars(self).update(vars(run))
        self.held = {tuple(sample.keys.values()): sample for sample in run.samples(where)}

    def samples_of(self, cell: int, method: str) -> Iterator[Sample]:
        for sample in super().samples_of(cell, method):
            yield self.held.get(tuple(sample.keys.values()), sample)


@contextmanager
def _unless_the_users() -> Iterator[None]:
    """The usual refusal would advise --overwrite, which here deletes the run."""
    try:
        yield
    except NotOursError as error:
        log.warning(
            f"{error.cause}. It is kept, and may be out of date; move it and run this again."
        )
