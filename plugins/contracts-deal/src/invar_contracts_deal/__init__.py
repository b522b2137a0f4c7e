"""Verifies contracts that are written with deal."""
