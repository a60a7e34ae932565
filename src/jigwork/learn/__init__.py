"""Learners, replay and networks."""
