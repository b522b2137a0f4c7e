"""Following imports and names from one file to another."""
