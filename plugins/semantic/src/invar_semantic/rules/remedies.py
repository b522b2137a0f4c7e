"""Makes a remediation, without importing the result model when rules are only listed."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from invar_core import Remediation


def remedy(action: str, description: str, /, **params: Any) -> "Remediation":
    """A parameter that is None is left out."""
    from invar_core import Remediation

    return Remediation(action, description, {name: value for name, value in params.items() if value is not None})
