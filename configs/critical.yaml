# Figure 2 of arXiv:1509.08869: the boundary theta*kappa = sigma^2/2 (Theorem 5.3).
model:
  theta: 2
  kappa: 0.5
  mu: 1 - sqrt(e)
  sigma: sqrt(2)      # the same as feller_ratio: 1
  rho: 0.5
  y0: 1
  s0: 100

horizons: [300]
paths: 4000
seed: 1

methods:
  paper: {scheme: implicit, dt: 0.01}   # as published, with the grid's bias in kappa
  continuous: {scheme: gridfree}        # the estimator that the theorem is about
