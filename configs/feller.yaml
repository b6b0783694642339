# The bias and coverage of the continuous-time MLE, over the Feller ratio and T.
model: {theta: 2, kappa: 0.5, mu: 1 - sqrt(e), rho: 0.5, y0: 1}
horizons: [10, 30, 100, 300]
paths: 100000
seed: 1
measures: [bias, rmse, coverage]

# With no `methods`, there is one: gridfree.
sweep:
  model.feller_ratio: [1, 1.05, 1.1, 1.25, 1.5, 2, 5, 50]   # 2*theta*kappa/sigma^2; sets sigma
