"""What runs in a worker, with both versions of the project loaded."""
