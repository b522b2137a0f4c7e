"""Leading a client of the original database to its branch on the same server."""

import ipaddress
import re
import socket
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from invar_core.confinement import Access, AccessKind
from invar_sql import DatabaseUrl
from invar_sql.backend_kit import Detour, wrapped
from invar_sql_postgres.relay import relayed

_URL = re.compile(r"(?i)(jdbc:)?(postgres(?:ql)?(?:\+\w+)?://.*)")


class PostgresDetour(Detour):
    """`addresses` are the server's. They are empty if its clients need TLS, which the relay cannot read."""

    kinds = (AccessKind.CONNECT,)

    def __init__(
        self, original: DatabaseUrl, copy: DatabaseUrl, *, name: str, host: str, port: int, addresses: set[str]
    ) -> None:
        super().__init__(original, copy)
        self._name, self._host, self._port, self._addresses = name, host, port, addresses
        self._copy_name = unquote(urlsplit(copy.escaped).path.removeprefix("/"))

    def address(self, text: str, folder: Path) -> str:
        from psycopg import Error
        from psycopg.conninfo import conninfo_to_dict, make_conninfo

        with suppress(Error, ValueError):
            if found := _URL.fullmatch(text.strip()):
                url = DatabaseUrl(found[2])
                # Other drivers have options that libpq refuses.
                if self._is_original(conninfo_to_dict(url.escaped.partition("?")[0])):
                    return (found[1] or "") + url.with_database(self._copy_name).secret
            if "dbname" in text and self._is_original(conninfo_to_dict(text)):
                return make_conninfo(text, dbname=self._copy_name)
        return text

    def variables(self, environment: Mapping[str, str], folder: Path) -> dict[str, str]:
        by_name = {"PGDATABASE": self._copy_name} if environment.get("PGDATABASE") == self._name else {}
        return super().variables(environment, folder) | by_name

    def wrap_drivers(self, stack: ExitStack) -> None:
        # Every way to connect with these drivers passes here, once its arguments are merged.
        psycopg = import_module("psycopg")
        for owner in (psycopg.connection, psycopg.connection_async):
            for name in {"conninfo_attempts", "conninfo_attempts_async"} & set(vars(owner)):
                stack.enter_context(wrapped(owner, name, self._with_parameters))
        with suppress(ImportError):
            stack.enter_context(wrapped(import_module("psycopg2"), "_connect", self._with_string))

    def redirect(self, access: Access) -> socket.socket | None:
        is_here = any(map(is_local, self._addresses))
        if access.call != "connect":
            return None
        if access.port is None:
            is_server = is_here and access.target.endswith(f"/.s.PGSQL.{self._port}")
        else:
            is_known = access.target in self._addresses or (is_here and is_local(access.target))
            is_server = is_known and access.port == self._port
        return relayed(access.target, access.port, self._name, self._copy_name) if is_server else None

    def _with_parameters(self, attempts: Callable[..., Any], parameters: Mapping[str, Any]) -> Any:
        return attempts({**parameters, "dbname": self._copy_name} if self._is_original(parameters) else parameters)

    def _with_string(self, connect: Callable[..., Any], text: str, *arguments: Any, **options: Any) -> Any:
        return connect(self.address(text, Path()), *arguments, **options)

    def _is_original(self, parameters: Mapping[str, Any]) -> bool:
        """A host or port that is left out may come from the environment or an option, so it counts as the same."""
        host, port = parameters.get("host") or self._host, parameters.get("port") or self._port
        is_same_host = host.lower() == self._host.lower() or (is_local(host) and is_local(self._host))
        return parameters.get("dbname") == self._name and is_same_host and str(port) == str(self._port)


def is_local(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host.lower() == "localhost" or host.startswith(("/", "@"))
