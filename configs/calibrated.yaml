# Wald's intervals beside the calibrated ones, over the Feller ratio and T.
model: {theta: 2, kappa: 0.5, mu: 1 - sqrt(e), rho: 0.5, y0: 1}
horizons: [4, 10, 30, 100]
paths: 40000
seed: 1

methods:   # both see the same paths
  wald: {scheme: gridfree}
  calibrated: {scheme: gridfree, estimator: calibrated}

sweep:
  model.feller_ratio: [1, 1.25, 2, 50]   # 2*theta*kappa/sigma^2; sets sigma

measures: [median_error, coverage]
