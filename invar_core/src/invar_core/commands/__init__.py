"""The host's own operations. They know no plugin."""
