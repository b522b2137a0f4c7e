"""A PyMySQL connection, with what the driver lacks. Every use of its private names is here."""

import ssl
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import pymysql
from pymysql.constants import COMMAND, FIELD_TYPE, SERVER_STATUS
from pymysql.converters import decoders, encoders
from pymysql.cursors import SSCursor

from invar_sql import DatabaseUrl, QueryFailed, Refusal, Rows
from invar_sql.backend_kit import alarm, sever

CONNECT_SECONDS = 10.0
_TEXT_OPTIONS = ("user", "password", "unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "ssl_key_password")
_SWITCHES = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity")
_SWITCH_VALUES = {"true": True, "1": True, "false": False, "0": False}
_BINARY_CHARSET = 63
_BYTES_IF_BINARY = {
    *(FIELD_TYPE.BIT, FIELD_TYPE.BLOB, FIELD_TYPE.TINY_BLOB, FIELD_TYPE.MEDIUM_BLOB, FIELD_TYPE.LONG_BLOB),
    *(FIELD_TYPE.STRING, FIELD_TYPE.VAR_STRING, FIELD_TYPE.VARCHAR, FIELD_TYPE.GEOMETRY),
}


class Connection:
    _driver: Any

    def __init__(self, url: DatabaseUrl, seconds: float = CONNECT_SECONDS) -> None:
        try:
            # Values arrive as bytes, since one that the driver cannot decode would break the connection.
            self._driver = pymysql.connect(
                **_options(url),
                charset="utf8mb4",
                use_unicode=False,
                conv=dict(encoders.items()),
                autocommit=True,
                connect_timeout=seconds,
                defer_connect=True,
            )
            with alarm(seconds, self.hang_up):
                self._driver.connect()
        except (pymysql.Error, OSError, ValueError, RuntimeError) as error:
            raise QueryFailed(Refusal.CONNECTION, url.redact(describe(error))) from None

    @classmethod
    @contextmanager
    def around(cls, driver: Any) -> Iterator["Connection"]:
        """A connection that the user opened. What the driver remembers of their last statement is put back."""
        if not driver.open:
            raise QueryFailed(Refusal.CONNECTION, "the connection is closed")
        if driver._result is not None and (driver._result.unbuffered_active or driver._result.has_next):
            raise QueryFailed(Refusal.CONNECTION, "the connection is still sending a result")
        connection = cls.__new__(cls)
        connection._driver = driver
        kept = {name: getattr(driver, name) for name in ("use_unicode", "decoders", "_result", "_affected_rows")}
        driver.use_unicode, driver.decoders = False, {}
        try:
            yield connection
        finally:
            vars(driver).update(kept)

    @property
    def id(self) -> int:
        return int(self._driver.thread_id())

    @property
    def is_mariadb(self) -> bool:
        return "mariadb" in self._driver.get_server_info().lower()

    def is_in_transaction(self) -> bool:
        """Without autocommit it always is: the server reports none until a table is read, though savepoints are set."""
        self.run("DO 0")  # The driver notes the server's status only after a statement without rows.
        has_begun = self._driver.server_status & SERVER_STATUS.SERVER_STATUS_IN_TRANS
        return bool(has_begun or not self._driver.get_autocommit())

    @property
    def is_open(self) -> bool:
        return bool(self._driver.open)

    def run(self, sql: str, values: Sequence[Any] | None = None) -> tuple[tuple[Any, ...], ...]:
        """All rows of one of our own statements."""
        return self.read(sql, values, None).rows

    def read(self, sql: str, values: Sequence[Any] | None, max_rows: int | None) -> Rows:
        """Rows after the first `max_rows` are counted as they stream by."""
        cursor = self._driver.cursor(SSCursor)
        try:
            cursor.execute(sql, values)
            fields = self._driver._result.fields if cursor.description else []
            stream = iter(cursor.fetchone, None) if fields else iter(())
            rows = tuple(tuple(map(_value, fields, row)) for row in islice(stream, max_rows))
            return Rows(tuple(field.name for field in fields), rows, len(rows) + sum(1 for _ in stream))
        finally:
            # Otherwise the driver tries to finish reading, even from a connection that is gone.
            cursor.connection = None
            if self._driver._result is not None:
                self._driver._result.unbuffered_active = False

    def result_width(self, sql: str) -> int:
        """The number of columns that the server would send. It prepares the statement, and does not run it."""
        self._driver._execute_command(COMMAND.COM_STMT_PREPARE, sql)
        statement, columns, parameters = struct.unpack_from("<xIHH", self._driver._read_packet().get_all_data())
        for definitions in filter(None, (parameters, columns)):
            for _ in range(definitions + 1):  # Each list ends with an EOF packet.
                self._driver._read_packet()
        self._driver._execute_command(COMMAND.COM_STMT_CLOSE, struct.pack("<I", statement))
        return int(columns)

    def hang_up(self) -> None:
        if (opened := self._driver._sock) is not None:
            sever(opened.fileno())

    def close(self) -> None:
        with suppress(pymysql.Error):
            self._driver.close()


def describe(error: Exception) -> str:
    return str(error.args[-1] if isinstance(error, pymysql.Error) and error.args else error) or "connection lost"


def _options(url: DatabaseUrl) -> dict[str, Any]:
    parts = urlsplit(url.escaped)
    options: dict[str, Any] = {
        "host": parts.hostname,
        "port": parts.port or 0,
        "user": unquote(parts.username or "") or None,
        "password": unquote(parts.password or ""),
        "database": unquote(parts.path.removeprefix("/")) or None,
    }
    for name, value in parse_qsl(parts.query.replace("+", "%2B")):
        if name in _TEXT_OPTIONS:
            options[name] = value
        elif name in _SWITCHES and value.lower() in _SWITCH_VALUES:
            options[name] = _SWITCH_VALUES[value.lower()]
        elif name != "charset":
            # Ignoring one, such as ssl-mode, could send the password unprotected.
            known = f"{', '.join(_TEXT_OPTIONS)}, and true or false for {', '.join(_SWITCHES)}"
            raise ValueError(f"cannot use the URL's option {name}; the options are {known}")
    if options.get("ssl_ca"):
        # The driver would load the authority and then accept any certificate. The mysql client verifies.
        options.setdefault("ssl_verify_cert", True)
    if options.get("ssl_verify_identity") and not options.get("ssl_ca"):
        # Without an authority of the user's, the driver checks the certificate but not the name in it.
        options["ssl_ca"] = ssl.get_default_verify_paths().cafile
        if not options["ssl_ca"]:
            raise ValueError("ssl_verify_identity needs ssl_ca, since this system has no file of trusted authorities")
    # The driver would encode it as Latin-1.
    return options | {"password": options["password"].encode()}


def _value(field: Any, raw: bytes | None) -> Any:
    if raw is None or (field.charsetnr == _BINARY_CHARSET and field.type_code in _BYTES_IF_BINARY):
        return raw
    text = raw.decode(errors="backslashreplace")
    decode: Any = decoders.get(field.type_code, str)
    return decode(text)
