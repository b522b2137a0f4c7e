"""Plants bugs in each function, and sees whether its contract and doctests notice."""
