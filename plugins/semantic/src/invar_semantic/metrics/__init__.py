"""Metrics: figures that the catalog defines once, and a request asks for by name."""
