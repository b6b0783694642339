"""Estimators for prices, with or without the variance, seen at discrete times."""
