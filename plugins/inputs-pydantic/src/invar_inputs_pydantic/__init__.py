"""Generates Pydantic's models, and values that meet the constraints of annotated-types."""
