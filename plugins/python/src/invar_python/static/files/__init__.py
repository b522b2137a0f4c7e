"""Finding and reading a project's files."""
