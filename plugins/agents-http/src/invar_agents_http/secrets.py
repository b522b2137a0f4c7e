"""The credentials of a request, which an endpoint may echo."""

import re
from base64 import b64encode
from collections.abc import Mapping
from urllib.parse import parse_qsl, unquote, urlsplit

from invar_core import Masker

_SECRET_NAME = re.compile("auth|token|key|secret|passw|cookie|session|sig|code", re.IGNORECASE)


class Secrets:
    """`url` is the address without its user, password and query."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        parts = urlsplit(url)
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()
        named = (*headers.items(), *parse_qsl(parts.query))
        found = {value.rpartition(" ")[2] for name, value in named if _SECRET_NAME.search(name)}
        if parts.username or parts.password:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            found |= {password or user, b64encode(f"{user}:{password}".encode()).decode()}
        # Masking a shorter value would garble ordinary words.
        self.mask = Masker(value for value in found if len(value) >= 4).text
