"""Monte Carlo experiments on the drift MLE of a jump-type Heston model (arXiv:1509.08869)."""

__version__ = "0.1.0"
