"""Parameters, jump laws, and the records of a path. No I/O."""
