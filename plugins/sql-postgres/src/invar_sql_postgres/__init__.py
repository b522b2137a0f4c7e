"""The PostgreSQL backend for SQL invariants."""
