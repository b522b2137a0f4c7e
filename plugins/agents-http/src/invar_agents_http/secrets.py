"""The credentials of a request, which an endpoint may echo."""

import re
from base64 import b64encode
from collections.abc import Mapping
from urllib.parse import parse_qsl, quote, unquote, urlsplit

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
        spellings = {form for each in found for form in (each, quote(each, safe=""), each.replace("/", r"\/"))}
        # Masking a shorter value would garble ordinary words.
        self._values = sorted((each for each in spellings if len(each) >= 4), key=len, reverse=True)

    def mask(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, "***")
        return text
