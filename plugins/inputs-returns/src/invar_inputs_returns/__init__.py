"""Generates the containers of returns."""
