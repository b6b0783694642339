"""What a kind of figure is asked for, and what it gives back."""

from dataclasses import dataclass
from typing import NamedTuple

from jhmc.analysis.given import Given
from jhmc.analysis.question import Question
from jhmc.analysis.run import Run
from jhmc.analysis.selection import Conditions, Where
from jhmc.report.figures.style import StyledFigure
from jhmc.report.names import Place
from jhmc.report.tables import Several
from jhmc.theory.limits import Scaling


@dataclass(frozen=True)
class Request:
    """The options of `jhmc.figures`, for one run. Keys are written in full."""

    run: Run
    where: Conditions
    parameter: Several | None
    versus: str | None
    controls: bool
    alpha: float
    given: Given
    panels: list[str]
    title: bool | str
    width: float
    # Only for the kinds that list them in their OPTIONS:
    scaling: Scaling
    measure: str | None
    x: str | None
    y: str | None
    null: Where | None

    @property
    def question(self) -> Question:
        return Question.of(self.run, self.controls, self.alpha, self.null, self.given)


class Drawing(NamedTuple):
    figure: StyledFigure
    fixed: Place  # what tells it from the run's other figures of its kind
