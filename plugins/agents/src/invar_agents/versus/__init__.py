"""`invar agent versus`: the same tests under two models or prompts."""
