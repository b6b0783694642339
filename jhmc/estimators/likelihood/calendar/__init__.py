"""From rows and their dates to the steps that a model reads: days, nights, gaps and noise."""
