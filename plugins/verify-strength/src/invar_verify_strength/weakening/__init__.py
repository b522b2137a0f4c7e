"""`invar guard --base`: whether any check is weaker than at a git commit."""
