"""What a rule is, which rules are on, and running the project-wide ones."""
