"""Maximising a log likelihood, and following its profile. It knows no parameter by name."""
