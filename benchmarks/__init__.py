"""Scripts that measure speed and accuracy. Run each as `python -m benchmarks.NAME`."""
