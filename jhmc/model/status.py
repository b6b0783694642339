"""What became of a path at a horizon. A path that fails is counted, and never redrawn."""

from enum import IntEnum


class Status(IntEnum):
    OK = 0
    NONPOSITIVE_Y = 1
    NOT_FINITE = 2
    NO_FIT = 3  # the estimator refused the path, with an InputError
    WITHHELD = 4  # it gave some outputs, and found that the data say nothing of others
    RAISED = 5  # it raised any other exception

    @property
    def failed(self) -> bool:
        return self not in (Status.OK, Status.WITHHELD)
