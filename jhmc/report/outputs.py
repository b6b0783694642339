"""What `jhmc simulate` leaves in a run's folder beside the chunks."""

import logging

from jhmc.analysis.run import Run
from jhmc.analysis.summary import PAPER
from jhmc.files import write_text
from jhmc.report.tables import Table, table

MOST_FIGURES = 4  # drawing hundreds would take longer than simulating them

log = logging.getLogger(__name__)


def write_outputs(run: Run) -> Table:
    """Write the run's table as text and CSV, and its histograms. Returns the table."""
    from jhmc.report.plots import plot  # late, so that bad input is refused before matplotlib

    # With discrete data, whether the intervals hold is the first question.
    result = table(run, (*PAPER, "sd", "coverage") if run.discrete else PAPER)
    write_text(run.folder / "table.txt", result.render("text"))
    write_text(run.folder / "table.csv", result.render("csv"))
    horizons = run.cells[0].setting.horizons
    if len(run.cells) * len(horizons) <= MOST_FIGURES:
        plot(run, out=run.folder)
    else:
        last = run.cells[-1]
        plot(run, out=run.folder, where={**last.values, "T": last.setting.horizons[-1]})
        log.info("Only the last histogram is drawn; `jhmc plot` draws the others.")
    return result
