"""The command line: thin calls of the public functions."""
