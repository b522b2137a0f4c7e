"""What runs cost, and the budget that stops them."""
