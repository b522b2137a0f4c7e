"""SQL invariants and query checks inside agent tests."""
