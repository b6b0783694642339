"""The two loops over a grid. They call the same functions, and give the same bits.

Each module offers the same two things:

`source(variate, seed, blocks)` gives a function that fills an array (steps, paths) with the
variate's next draws.

`loop(body)` gives a function that takes some steps in place. Its arguments are:

    c, d, k        the constants for Y, for the log return and for the control variates
    state          (rows, paths): √Y, Y, the tally's sums, and any sums for the control variates
    width          how many of the paths move; the others only use up their draws
    draws          (variates, steps, paths); with prices, B's normal is the last variate
    jumps          (layers, SLAB, paths), in which step i of a path is row i % SLAB
    start, stop    the steps to take
    snapshots      (rows, times, paths), which receives the state from its first time on
    snapshot_rows  which rows of the state it receives
    every          it does so after each step whose number is a multiple of this
"""
