"""The two output formats that are always there."""
