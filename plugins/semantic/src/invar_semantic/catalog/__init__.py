"""What the data means: the model, and reading, checking and drafting it."""
