"""From statistics or discrete data to estimates, intervals, tests and limit laws. No I/O."""
