"""What the sql-postgres plugin gives."""
