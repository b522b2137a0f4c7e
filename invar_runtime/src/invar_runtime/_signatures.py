"""Signatures, read without evaluating an annotation."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

if sys.version_info >= (3, 14):
    from annotationlib import Format

    def signature_of(function: Callable[..., Any]) -> inspect.Signature:
        """While a function is being decorated, its annotations may name what does not exist yet."""
        try:
            return inspect.signature(function, annotation_format=Format.STRING)
        except Exception:  # Not every expression can be turned back into text.
            return inspect.signature(function, annotation_format=Format.FORWARDREF)

else:
    signature_of = inspect.signature
