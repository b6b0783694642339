"""Importing matplotlib, whatever MPLBACKEND says. Saving a figure needs no backend."""

import os
import sys
from contextlib import suppress


def import_matplotlib() -> None:
    """A notebook passes its MPLBACKEND on to environments that lack it, where the import fails."""
    if "matplotlib" in sys.modules or not (backend := os.environ.pop("MPLBACKEND", "")):
        return
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = backend
    with suppress(ValueError):  # one that does exist stays in force for the user's own figures
        matplotlib.rcParams["backend"] = backend
