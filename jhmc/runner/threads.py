"""Keeping linear algebra on one thread: its idle threads would spin on other workers' cores."""

# For OpenBLAS, MKL, Apple's Accelerate, and OpenMP. Each reads its variable when it is loaded.
ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"), "1"
)
