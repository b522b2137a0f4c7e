"""What the sql-duckdb plugin gives."""
