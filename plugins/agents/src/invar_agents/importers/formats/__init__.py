"""The built-in readers of recordings, one format to a module."""
