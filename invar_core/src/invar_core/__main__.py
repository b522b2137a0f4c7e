"""`python -m invar_core` is the `invar` command."""

from invar_core.cli import main

if __name__ == "__main__":
    main()
