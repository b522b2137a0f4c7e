"""Runs Invar's jobs on a Dask cluster."""
