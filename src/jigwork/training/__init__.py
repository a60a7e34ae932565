"""The one loop: collect, update, evaluate, checkpoint."""
