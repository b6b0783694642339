# Why grids fail at theta*kappa = sigma^2/2: ever finer steps, beside no grid at all.
model: {theta: 2, kappa: 0.5, mu: 1 - sqrt(e), feller_ratio: 1, rho: 0.5, y0: 1}
horizons: [300]
paths: 4000
seed: 1
measures: [bias, rmse, coverage]

methods:
  grid: {scheme: implicit}
  continuous: {scheme: gridfree}   # the sweep does not affect it, so it runs once

sweep:
  methods.grid.dt: [0.1, 0.01, 0.001]
  methods.grid.i3: [ito, sum]
