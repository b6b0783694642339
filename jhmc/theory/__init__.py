"""The continuous-time likelihood, its intervals and its limit laws. No I/O."""
