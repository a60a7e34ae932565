"""Synthesis in Numba: a netlist that is edited in place, timed incrementally, and annealed.

Each net carries a label that says what it computes, such as "the generate of bits 7 to 4, inverted". A move
takes a gate's inputs from any nets with the right labels, so that mapping, buffering, cloning and changing
the prefix graph are all one kind of edit, and none can change what the circuit does.
"""
