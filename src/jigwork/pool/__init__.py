"""Slow evaluations in worker processes, on this machine or on Ray, and their cache."""
