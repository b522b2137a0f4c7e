"""From the rules' findings to a report: escapes and the baseline."""
