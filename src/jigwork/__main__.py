"""`python -m jigwork`."""

from jigwork.cli.main import main

main()
