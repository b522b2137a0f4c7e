"""Which names and values are secrets, and where a project keeps them."""

import os
import re
from collections.abc import Iterable, Iterator
from io import StringIO
from pathlib import Path
from urllib.parse import unquote

SECRET_WORDS = (
    r"(?:api|access|secret|private|signing)[_-]?key|secret|passw(?:or)?d|passphrase|authorization|cookie|credentials?"
    r"|(?<!page_)(?<!page)(?<!next_)(?<!next)token"
)
# People paste passwords unescaped, so the last @ ends one. Taken for a path, a URL has lost a slash.
# A port is none, and nor is a template's {name}.
URL_PASSWORD = r"""(\w://?[^\s:/@'"]{0,256}:)(?!\d{1,5}[/?]|(?:\$?\{\w+\}|\*{3})@)((?:(?!://)\S){1,500})(?=@)"""

_SECRET_NAME = rf"(?i)(?:{SECRET_WORDS})$"
_SECRET_VARIABLE = rf"(?i)(?:{SECRET_WORDS}|(?:^|_|db)(?:pass|auth|pat|salt|webhook)|_pwd|_pw)s?(?:_|\d*$)"
_ABOUT_A_SECRET = r"(?i)_(?:file|path|dir|name|user|username|type|mode|method|header|host|domain|limit|model|region)$"
_QUANTITY = r"(?i)(?:^|_)(?:max|min|tokens|ttl|age|expir[a-z]+|lifetime|timeout|seconds|ms|budget|rounds)(?:_|$)"
# A key in the place of a URL's user, as Sentry and git hosts take it.
_URL_KEY = r"https?://(?=[\w-]{0,80}\d)([\w-]{16,200})@"
_PASSWORD_OPTION = rf"(?i)(?:{SECRET_WORDS}|\bpwd|accountkey|\bsig)=([^\s&;]+)"
_PLACEHOLDERS = {"changeme", "default", "disabled", "enabled", "example", "password", "postgres", "secret", "testing"}
_SHORTEST = 6
_MAX_DOTENV_BYTES = 2**20


def names_a_secret(key: object) -> bool:
    """Whether a key of a mapping, such as `api_key`, says that its value is a secret."""
    return bool(re.search(_SECRET_NAME, str(key)))


def is_worth_hiding(value: str) -> bool:
    """A word such as "test" keeps nobody out, and masking it would garble every message that uses the word."""
    return len(value) >= _SHORTEST and value.lower() not in _PLACEHOLDERS


def secrets_among(variables: Iterable[tuple[str, str]]) -> Iterator[str]:
    """The values of the secret-looking variables, and the passwords inside any other, such as DATABASE_URL.

    >>> list(secrets_among([("DB_PASSWORD", "hunter2"), ("SORT_KEY", "created_at"), ("DB", "pg://a:s%40crets@db")]))
    ['hunter2', 's%40crets', 's@crets']
    """
    for name, value in variables:
        found = [match[2] for match in re.finditer(URL_PASSWORD, value)] if "@" in value else []
        found += re.findall(_URL_KEY, value) if "@" in value else []
        found += re.findall(_PASSWORD_OPTION, value) if "=" in value else []
        found += [unquote(password) for password in found if "%" in password]
        if not found and _holds_a_secret(name, value):
            found = [value.strip().removeprefix("Bearer ")]
        yield from filter(is_worth_hiding, found)


def _holds_a_secret(name: str, value: str) -> bool:
    if re.search(_SECRET_VARIABLE, name):
        is_address = re.fullmatch(r"https?://[a-z0-9.:/_-]*", value) and "WEBHOOK" not in name.upper()
        is_file = value.startswith("/") and os.path.exists(value)  # noqa: PTH110
        is_quantity = value.isdigit() and re.search(_QUANTITY, name)
        return not (is_address or is_file or is_quantity or re.search(_ABOUT_A_SECRET, name))
    # SORT_KEY names a column, and STRIPE_KEY does not.
    return name.upper().endswith("_KEY") and not re.fullmatch(r"[a-z_.]{0,24}", value)


def dotenv_variables(root: Path) -> Iterator[tuple[str, str]]:
    """What the project's code would load into its environment, out of Invar's sight."""
    for file in root.glob(".env*"):
        if file.suffix in (".example", ".sample", ".template") or not (file.is_file() and os.access(file, os.R_OK)):
            continue
        from dotenv.parser import parse_stream

        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            bindings = parse_stream(StringIO(stream.read(_MAX_DOTENV_BYTES)))
        yield from ((binding.key, binding.value) for binding in bindings if binding.key and binding.value)
