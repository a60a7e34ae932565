"""The tasks that ship with jigwork."""
