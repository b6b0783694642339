"""Random streams, grid schemes, their two loops, and the grid-free sampler. No I/O."""
