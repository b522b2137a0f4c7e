"""`--base` for invariants. No database is opened."""
