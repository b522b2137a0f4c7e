"""HTML, Markdown, SARIF, JUnit and GitHub output."""
