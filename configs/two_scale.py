"""Two estimators of integrated variance, from noisy prices. two_scale.yaml compares them."""

import numpy as np

import jhmc

TRUTHS = {"iv": lambda path: path.integrated_variance}
LABELS = {"iv": r"\mathrm{IV}"}


@jhmc.estimator(truths=TRUTHS, labels=LABELS)
def realised(x, known):
    """The sum of squared returns. Over n returns, noise adds 2n times its own variance."""
    return {"iv": np.sum(np.diff(x.log_price) ** 2)}


@jhmc.estimator(truths=TRUTHS, labels=LABELS)
def two_scale(x, known, k=30):
    """Zhang, Mykland and Aït-Sahalia (2005): the fast scale removes the slow one's noise."""
    n = len(x.log_price) - 1
    fast = np.sum(np.diff(x.log_price) ** 2)
    slow = np.sum((x.log_price[k:] - x.log_price[:-k]) ** 2) / k
    share = (n - k + 1) / (k * n)
    return {"iv": (slow - share * fast) / (1 - share)}
