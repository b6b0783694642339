# Integrated variance over one day, from prices with microstructure noise:
#   jhmc simulate configs/two_scale.yaml --plugin configs/two_scale.py
#   jhmc table two_scale --measures bias,rmse --format latex
#   jhmc plot two_scale --kind histogram
model: {theta: 0.04, kappa: 4, mu: 0.08, sigma: 0.4, rho: -0.7, y0: stationary}
horizons: 1/252
paths: 2000
seed: 1
measures: [bias, rmse]

# A day has 23,400 seconds of trading. All the methods see the same noisy path.
methods:
  1 minute: {observe: price_only, every: 1/252/390, noise: 0.0005, estimator: realised}
  5 minutes: {observe: price_only, every: 1/252/78, noise: 0.0005, estimator: realised}
  two-scale:
    {observe: price_only, every: 1/252/23400, noise: 0.0005, estimator: two_scale, options: {k: 100}}
