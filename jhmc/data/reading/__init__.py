"""From files, arrays and pandas series to a `Reading`. Only arrays do without pandas."""
