"""`--base` for agent tests. They are read, and never imported or run."""
