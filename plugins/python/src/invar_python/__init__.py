"""The Python source model, the call harness and invar guard."""
