"""A check on the fit from prices alone, which shares no code with `estimators/likelihood/`."""
