"""A model that judges replies and conversations by a rubric."""
