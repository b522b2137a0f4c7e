"""A database URL, which shows itself without its password."""

import re
from pathlib import Path
from urllib.parse import quote, unquote

from attrs import field, frozen

_SECRET_OPTION = re.compile(r"(?i)([?&;][\w.-]*(?:password|passwd|pwd|secret|token)=)([^&]*)")
# Up to the last @, since people paste passwords without escaping them.
_USER_PASSWORD = re.compile(r"(?s)^([^/]*//[^:/@]*(?:@[^:/@]*)?:)(.*)(@[^@]*)$")
_HIDDEN = "***"


@frozen
class DatabaseUrl:
    """`secret` is the whole URL, for a driver or a child process only. A relative file starts at `base`."""

    secret: str = field(repr=False)
    base: Path = field(factory=Path.cwd)

    @classmethod
    def of_file(cls, scheme: str, file: Path) -> "DatabaseUrl":
        return cls(f"{scheme}:///{quote(file.resolve().as_posix())}")

    @property
    def scheme(self) -> str:
        """In lower case, and without a driver such as SQLAlchemy's "+psycopg"."""
        return self.secret.partition("://")[0].partition("+")[0].lower() if "://" in self.secret else ""

    @property
    def file(self) -> Path:
        """For a file engine: three slashes start a relative path, and four an absolute one."""
        return self.base / unquote(self.secret.partition("://")[2].partition("?")[0].removeprefix("/"))

    def redact(self, text: str) -> str:
        """`text`, such as a driver's message, without any of this URL's passwords."""
        secrets = [match[2] for pattern in (_USER_PASSWORD, _SECRET_OPTION) for match in pattern.finditer(self.secret)]
        for secret in sorted({*secrets, *map(unquote, secrets)} - {""}, key=len, reverse=True):
            text = text.replace(secret, _HIDDEN)
        return text

    def __str__(self) -> str:
        return _SECRET_OPTION.sub(rf"\1{_HIDDEN}", _USER_PASSWORD.sub(rf"\1{_HIDDEN}\3", self.secret))
