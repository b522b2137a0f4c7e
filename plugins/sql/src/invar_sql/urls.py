"""A database URL, which shows itself without its password."""

import re
from pathlib import Path
from urllib.parse import quote, unquote

from attrs import evolve, field, frozen

from invar_core import Masker

# Also matches in "host=db password=x", which is no URL, but gets pasted and then shown in an error.
_SECRET_OPTION = re.compile(r"(?i)((?:^|[?&;\s])[\w.-]*(?:password|passwd|pwd|secret|token)\s*=\s*)([^&]*)")
_SCHEME = re.compile(r"\s*[\w+.:-]*://")
# An @ after this much of a well-formed URL belongs to an option, as in ?user=ann@example.
_BEFORE_OPTIONS = re.compile(r"(?:[^/?]*@)?(?:(?:\[[^\]]*\]|[^/?@:,]*)(?::\d+)?,?)++(?:/[^?@]*)?(?=\?[\w.-]+=)")
_HIDDEN = "***"


@frozen
class DatabaseUrl:
    """`secret` is the whole URL, for a driver or a child process only. A relative file starts at `base`.

    `readable` are the further files, folders and globs that the engine may read.
    """

    secret: str = field(repr=False)
    base: Path = field(factory=Path.cwd)
    readable: tuple[Path, ...] = ()

    @classmethod
    def of_file(cls, scheme: str, file: Path) -> "DatabaseUrl":
        return cls(f"{scheme}:///{quote(file.resolve().as_posix())}")

    @property
    def scheme(self) -> str:
        """In lower case, and without a driver such as SQLAlchemy's "+psycopg"."""
        return self._split()[0].strip().removesuffix("://").partition("+")[0].lower()

    @property
    def file(self) -> Path:
        """For a file engine: three slashes start a relative path, and four an absolute one."""
        return self.base / unquote(self.secret.strip().partition("://")[2].partition("?")[0].removeprefix("/"))

    @property
    def escaped(self) -> str:
        """The secret URL as a strict parser needs it, so that no part of a password is taken for a host."""
        _, credentials, address = self._split()
        login = ":".join(quote(unquote(part), safe="") for part in credentials.removesuffix("@").split(":", 1))
        return f"{self.scheme}://{login}{'@' if credentials else ''}{address.rstrip()}"

    def with_database(self, name: str) -> "DatabaseUrl":
        """Another database on the same server."""
        scheme, credentials, address = self._split()
        location, _, query = address.rstrip().partition("?")
        options = "&".join(option for option in query.split("&") if unquote(option.partition("=")[0]) != "dbname")
        moved = f"{location.partition('/')[0]}/{quote(name, safe='')}{'?' if options else ''}{options}"
        return evolve(self, secret=f"{scheme}{credentials}{moved}")

    def redact(self, text: str) -> str:
        """`text`, such as a driver's message, without any of this URL's passwords."""
        secrets = {self._split()[1].removesuffix("@").partition(":")[2]}
        secrets |= {match[2] for match in _SECRET_OPTION.finditer(self.secret)}
        return Masker({*secrets, *map(unquote, secrets)}).text(text, any_url=True)

    def __str__(self) -> str:
        scheme, credentials, address = self._split()
        if ":" in credentials:
            credentials = f"{credentials.partition(':')[0]}:{_HIDDEN}@"
        return _SECRET_OPTION.sub(rf"\1{_HIDDEN}", f"{scheme}{credentials}{address}")

    def _split(self) -> tuple[str, str, str]:
        """The scheme://, user:password@ and the rest. People paste passwords unescaped, so the last @ counts."""
        scheme = found[0] if (found := _SCHEME.match(self.secret)) else ""
        rest = self.secret[len(scheme) :]
        head = found[0] if (found := _BEFORE_OPTIONS.match(rest)) else rest
        is_path_or_keywords = rest.startswith("/") or (not scheme and _SECRET_OPTION.search(rest))
        end = 0 if is_path_or_keywords else head.rfind("@") + 1
        return scheme, rest[:end], rest[end:]
