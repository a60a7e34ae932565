"""Contracts, settings, run folders and errors. Nothing here imports a heavy library."""
