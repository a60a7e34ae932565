"""jigwork beside its peers. Run `python -m benchmarks NAME...`; see docs/performance.md."""
