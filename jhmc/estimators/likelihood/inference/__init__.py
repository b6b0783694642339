"""From a fitted model to what is reported: estimates, tests, states and diagnostics."""
