"""One search for inputs that meet a condition, and the inputs that it tries."""
