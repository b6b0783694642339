"""Maximising any of the likelihoods, and drawing intervals and tests from the maximum."""
