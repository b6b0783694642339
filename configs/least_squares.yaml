# Your own estimator beside the MLE, on the same paths:
#   jhmc simulate configs/least_squares.yaml --plugin configs/least_squares.py
#   jhmc table least_squares --measures bias,rmse --versus mle
model: {theta: 0.04, kappa: 4, mu: 0.08, sigma: 0.4, rho: -0.7, y0: stationary}
horizons: [10, 20, 40]
paths: 2000
seed: 1
measures: [bias, rmse, coverage]

# The same scheme and step give the same paths, so the differences are paired.
methods:
  mle: {scheme: chi2, dt: 1/52/32, observe: prices}   # sees every step, and knows sigma and rho
  weekly:
    {scheme: chi2, dt: 1/52/32, observe: data, every: 1/52, estimator: least_squares, options: {skip: 0}}
