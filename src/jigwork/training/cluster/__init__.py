"""Training with its actors, learner, inference servers and reward workers on a Ray cluster.

The driver keeps the loop, the run folder, the stream of steps and the pool's cache. All else may vanish.
"""
