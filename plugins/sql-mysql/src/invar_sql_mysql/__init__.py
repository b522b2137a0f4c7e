"""The MySQL and MariaDB backend for SQL invariants."""
