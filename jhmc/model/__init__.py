"""Parameters, the regime, jump laws and the sufficient statistics. No I/O."""
