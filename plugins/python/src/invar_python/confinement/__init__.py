"""Keeping users' code from doing harm inside a worker, and recording what it read."""
