"""Running jobs in processes that can be killed."""
