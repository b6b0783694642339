"""The contract that every estimator keeps, and the built-in ones."""
