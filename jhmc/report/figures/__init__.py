"""Figures at print size, which stay legible in greyscale."""

from jhmc.report.backend import import_matplotlib

import_matplotlib()
