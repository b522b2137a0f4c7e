"""What the sql-mysql plugin gives."""
