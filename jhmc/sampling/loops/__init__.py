"""The two loops over a grid. They call the same functions, and give the same bits.

Each module offers the same two things:

`source(variate, seed, blocks)` gives a function that fills an array (steps, paths) with the
variate's next draws.

`loop(recipe, tally)` gives a function that takes some steps in place. Its arguments are:

    c, d      the recipe's constants for Y and for the log return
    state     (rows, paths): √Y, Y and the tally's sums
    width     how many of the paths move; the others only use up their draws
    draws     (variates, steps, paths); with prices, B's normal is the last variate
    jumps     (layers, SLAB, paths), in which step i of a path is row i % SLAB
    start, stop    the steps to take
    seen, every    (rows, paths, times), which receives Y and the first sums of the last paths that
                   move, after every so many steps
"""
