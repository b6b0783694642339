"""A whole path: what `jhmc paths` writes, and `jhmc estimate` recognises."""

from typing import NamedTuple

from jhmc.model.statistics import Array


class SamplePath(NamedTuple):
    t: Array
    Y: Array
    log_S: Array
    L: Array
    jump: Array  # the sum of the log jumps since the row before


PATH_COLUMNS = ["path", *SamplePath._fields]
