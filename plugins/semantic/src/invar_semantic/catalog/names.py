"""How the catalog's names are compared and taken apart."""

import unicodedata


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def reference_target(target: str) -> tuple[str, str]:
    """The product and the column.

    >>> reference_target("invoice.InvoiceId")
    ('invoice', 'InvoiceId')
    """
    product, _, column = target.rpartition(".")
    return product, column
