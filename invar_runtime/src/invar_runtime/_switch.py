"""The off switch."""

import os


def checks_enabled() -> bool:
    """False under `python -O`, or while `INVAR_CHECK` is 0."""
    setting = os.environ.get("INVAR_CHECK", "")
    return __debug__ and setting.strip().lower() not in ("0", "false", "no", "off")
