"""A test for jumps. jump_test.yaml measures its size and its power."""

import math

import numpy as np

import jhmc


@jhmc.estimator(labels={"jump": r"\mathrm{BNS}"})
def bipower_test(x, known):
    """Barndorff-Nielsen and Shephard (2006): jumps add to realised variance, not to bipower."""
    r = np.abs(np.diff(x.log_price))
    n = len(r)
    realised = np.sum(r**2)
    bipower = np.pi / 2 * n * np.mean(r[1:] * r[:-1])
    quarticity = np.pi**2 / 4 * n**2 * np.mean(r[3:] * r[2:-1] * r[1:-2] * r[:-3])
    variance = (np.pi**2 / 4 + np.pi - 5) / n * max(1, quarticity / bipower**2)
    z = (1 - bipower / realised) / math.sqrt(variance)
    return {"jump": jhmc.Test(p_value=math.erfc(z / math.sqrt(2)) / 2)}
