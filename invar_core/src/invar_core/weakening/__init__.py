"""`--base`: whether any check is weaker than at a git commit. This is what a plugin's comparer imports."""

from invar_core.descriptors import Stricter
from invar_core.weakening.base import Base
from invar_core.weakening.comparing import compare_with_base
from invar_core.weakening.fields import compare_fields
from invar_core.weakening.findings import KIND, NOT_COMPARED, SETTINGS, Weakening, change_id

__all__ = [
    "KIND",
    "NOT_COMPARED",
    "SETTINGS",
    "Base",
    "Stricter",
    "Weakening",
    "change_id",
    "compare_fields",
    "compare_with_base",
]
