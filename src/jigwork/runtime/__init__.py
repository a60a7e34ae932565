"""What runs on a robot. The simulator calls the same functions, so they take NumPy or JAX arrays."""
