"""Sets Django up for invar guard."""
