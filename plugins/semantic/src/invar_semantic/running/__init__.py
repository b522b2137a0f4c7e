"""Running a query that has passed the gate."""
