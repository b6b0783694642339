"""Drawing paths, and what is seen of them. No I/O.

Start at `recording.record`, which draws some paths once for several `observers` and `controls`.
It gets sufficient statistics from `integrals`, and whole series from `paths`. On a `grid`, both
take a `walk`, which runs one of the `schemes` in one of the two `loops`, with the jumps of
`jump_slabs`. With no grid, the statistics come from `gridfree`.
"""
