"""The DuckDB backend for SQL invariants."""
