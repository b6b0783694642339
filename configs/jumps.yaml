# Figure 3 of arXiv:1509.08869: Figure 1's model, with I4 and I5 taken from prices that jump.
model: {theta: 2, kappa: 0.5, mu: 1 - sqrt(e), sigma: 0.2, rho: 0.5, y0: 1, s0: 100}

# Compound Poisson jumps of the log price: one in a unit of time, with standard normal sizes.
jumps: {law: normal, intensity: 1, mean: 0, sd: 1}

horizons: [300]
paths: 2000
seed: 1

methods:
  # `prices`: the estimator sees the prices, the variance and the true jumps.
  paper: {scheme: implicit, dt: 0.01, observe: prices}
