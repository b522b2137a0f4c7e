"""Evidence from the database: the engine prepares a query, and small read-only statements look at the data."""
