"""`invar guard --fix`: counterexamples as doctests, and the fixes that rules offer."""
