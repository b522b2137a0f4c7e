"""What the sql-mysql plugin gives."""

from collections.abc import Iterator

from invar_core import InvariantBackend, hookimpl


@hookimpl
def invar_invariant_backends() -> Iterator[InvariantBackend]:
    yield InvariantBackend(
        name="mysql",
        summary="MySQL and MariaDB.",
        schemes=("mysql", "mariadb"),
        load="invar_sql_mysql.backend:MySQLBackend",
        drivers=("pymysql",),
    )
