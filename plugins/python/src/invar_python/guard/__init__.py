"""`invar guard`."""
