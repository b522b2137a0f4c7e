"""Compares what changed functions do with what they did at a git ref."""
