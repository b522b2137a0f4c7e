"""How a GitHub Actions workflow command is written."""

from collections.abc import Mapping
from urllib.parse import unquote

from invar_runtime import post, pre

_DATA_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _DATA_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def _reads_back(result: str, message: str, properties: Mapping[str, str | int | None]) -> bool:
    _, head, data = result.split("::", 2)
    values = [pair.partition("=")[2] for pair in head.partition(" ")[2].split(",") if pair]
    return [*map(unquote, values), unquote(data)] == [*map(str, filter(None, properties.values())), message]


@pre(lambda name, properties: name.isalpha() and all(key.isalpha() for key in properties))
@post(lambda result: "\n" not in result and "\r" not in result, _reads_back)
def command(name: str, message: str, properties: Mapping[str, str | int | None]) -> str:
    r"""Properties without a value are left out.

    >>> command("error", "5%\n::stop", {"title": "a: b, c", "line": 7, "col": None})
    '::error title=a%3A b%2C c,line=7::5%25%0A::stop'
    """
    pairs = ",".join(f"{key}={str(value).translate(_PROPERTY_ESCAPES)}" for key, value in properties.items() if value)
    return f"::{name} {pairs}::{message.translate(_DATA_ESCAPES)}"
