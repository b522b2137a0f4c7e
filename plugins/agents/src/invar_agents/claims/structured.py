"""A reply in JSON as the lines that it would be in prose."""

import json
import re
from contextlib import suppress

# Token by token, so that JSON which was cut short is read too.
_STRING = r'"(?:[^"\\]|\\[\s\S])*+"?'
_TOKEN = re.compile(rf'(?P<key>{_STRING})\s*+:|(?P<value>{_STRING}|[^\s\[\]{{}},"][^\[\]{{}},"]*+)|(?P<end>}})')
_OPENING = re.compile(r'\s*(?:\[\s*)*[{\[]\s*"')
_HOLDS_THE_REPLY = ("answer", "content", "message", "reply", "response", "text")


def as_prose(reply: str) -> str:
    """Each value on a line, labelled by its key. What is false or null says nothing.

    >>> as_prose('{"message": "Done.", "booked": false, "status": ["sent"]}').splitlines()
    ['Done.', 'status: sent']
    """
    if not _OPENING.match(reply):
        return reply
    lines, label = [], ""
    for token in _TOKEN.finditer(reply):
        if token["key"]:
            key = _unquoted(token["key"])
            label = "" if key.lower() in _HOLDS_THE_REPLY else f"{key}: "
        elif token["end"]:
            label = ""
        elif token["value"].strip() not in ("false", "null"):
            lines.append(label + _unquoted(token["value"]))
    return "\n".join(lines)


def _unquoted(token: str) -> str:
    with suppress(ValueError):
        return json.JSONDecoder(strict=False).raw_decode(token + '"')[0] if token.startswith('"') else token
    return token.strip('"')
