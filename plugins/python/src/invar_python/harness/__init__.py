"""Running users' code inside a worker."""
