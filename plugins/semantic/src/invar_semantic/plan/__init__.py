"""The plan that every query rule reads, and how SQL is lowered to it."""
