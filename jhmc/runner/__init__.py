"""From cells to chunks, on threads, processes or Dask."""
