"""Describing, deriving, showing and shrinking the inputs of a function."""
