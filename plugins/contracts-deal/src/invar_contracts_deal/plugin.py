"""What the contracts-deal plugin gives."""
