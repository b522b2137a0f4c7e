"""Keeping secrets out of a recording.

Each secret becomes a marker, the same wherever it occurs. In a replay the marker matches whatever stands in its place.
"""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from invar_agents_replay.recordings import Exchange, is_credential
from invar_agents_replay.texts import leaves, replacing
from invar_agents_replay.traffic import Request, Response
from invar_core import InvarError, Masker, names_a_secret

_WORD = r'[^\s"]*?'
# Each kind of marker, and what may stand in its place.
MARKERS = {r"<secret-\d+>": _WORD, r"<secret-text-\d+>": r"(?s:.*?)"}
_SHORTEST = 6
_SHORTEST_CREDENTIAL = 8
_CREDENTIAL_HEADER = re.compile(r"auth|key$|token$|secret|cookie")


def credentials(request: Request, response: Response) -> Iterator[str]:
    """What the two carry outside their bodies. It may be quoted inside them."""
    parts = urlsplit(request.url)
    values = [parts.password or "", *(value for name, value in parse_qsl(parts.query) if is_credential(name))]
    for name, value in (*request.headers.items(), *response.headers.items()):
        if "cookie" in name:
            pairs = re.findall(r"([^\s=;,]+)=([^;]*)", value)
            values += [text for key, text in pairs if key.lower() not in ("path", "domain", "expires", "samesite")]
        elif _CREDENTIAL_HEADER.search(name) and name not in ("idempotency-key", "www-authenticate"):
            values.append(value.rpartition(" ")[2])
    return (value for value in values if len(value) >= _SHORTEST_CREDENTIAL)


def without_secrets(exchanges: Sequence[Exchange], known: Iterable[str], root: Path) -> tuple[Exchange, ...]:
    """Two passes, so that a secret which is labelled in one place is also hidden where it is only quoted."""
    masker, found, seen = Masker.for_project(root), list[str](), set[str]()
    for secret in known:
        masker.add(secret)

    def search(text: str) -> str:
        if text not in seen:  # each request repeats the conversation so far
            seen.add(text)
            found.extend(masker.secrets_in(text))
        return text

    for exchange in exchanges:
        exchange.request.rewritten(search)
        exchange.response.rewritten(search)
        for place, value in leaves([exchange.request.json, exchange.response.json]):
            # In a list of log probabilities, a token is a piece of a word.
            if isinstance(value, str) and names_a_secret(place[-1]) and "logprobs" not in place:
                found.append(value.removeprefix("Bearer "))
    secrets = dict.fromkeys(secret for secret in found if len(secret) >= _SHORTEST)
    for exchange in exchanges:
        binary = b64decode(exchange.response.base64).decode("latin-1")
        if masker.knows_a_secret_in(binary) or any(secret in binary for secret in secrets):
            raise InvarError("A binary response holds a secret, which cannot be masked.", "Use a test value for it.")
    hide = replacing({secret: _marker(secret, number) for number, secret in enumerate(secrets, 1)})
    return tuple(Exchange(old.request.rewritten(hide), old.response.rewritten(hide)) for old in exchanges)


def _marker(secret: str, number: int) -> str:
    return f"<secret-{number}>" if re.fullmatch(_WORD, secret) else f"<secret-text-{number}>"
