"""The continuous-time MLE (3.11), with its Wald intervals."""
