"""The variance is observed: a product of transition densities, and checks of its fit."""
