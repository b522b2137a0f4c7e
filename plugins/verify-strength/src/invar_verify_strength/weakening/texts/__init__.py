"""What the two versions' files show, with no code run."""
