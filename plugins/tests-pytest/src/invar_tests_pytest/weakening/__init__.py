"""What `--base` says of the tests and their settings. It reads both versions, and runs neither."""
