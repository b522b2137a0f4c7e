"""Reading the annotations of users' code.

From Python 3.14 they are evaluated when first read, and may name what does not exist at run time, such as an import
under `TYPE_CHECKING`. All those of such an object are then given as text, as `from __future__ import annotations` does.
"""

import inspect
import sys
from collections.abc import Callable
from typing import Any

if sys.version_info >= (3, 14):
    from annotationlib import Format, get_annotations

    def read_signature(function: Callable[..., Any]) -> inspect.Signature:
        """As `inspect.signature`, but an annotation that cannot be evaluated is no error."""
        try:
            return inspect.signature(function)
        except Exception:
            return inspect.signature(function, annotation_format=Format.STRING)

    def read_annotations(holder: Any) -> dict[str, Any]:
        """The own annotations of a function or class, if it has any."""
        if not callable(holder):
            return {}
        try:
            return get_annotations(holder)
        except Exception:
            return get_annotations(holder, format=Format.STRING)

else:

    def read_signature(function: Callable[..., Any]) -> inspect.Signature:
        return inspect.signature(function)

    def read_annotations(holder: Any) -> dict[str, Any]:
        return inspect.get_annotations(holder) if callable(holder) else {}
