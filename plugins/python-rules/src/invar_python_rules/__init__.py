"""Static rules for invar guard."""
