"""Read and edit Markdown by section."""
