"""The variance is hidden: a filter on a grid, fed with returns and any realised variance."""
