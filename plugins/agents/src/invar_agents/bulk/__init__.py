"""Checking recorded runs in bulk, and turning one into a test."""
