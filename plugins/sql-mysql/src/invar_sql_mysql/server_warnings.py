"""Where other engines stop with an error, MySQL and MariaDB go on with a guess, and leave a warning."""

from attrs import evolve

from invar_sql import QueryFailed, Refusal, Rows
from invar_sql_mysql.connection import Connection

# GROUP_CONCAT, a value over max_allowed_packet, LIMIT ROWS EXAMINED.
_CUT_SHORT = {1260, 1301, 1931}
# A value that is no number, date or time became 0 or NULL. MariaDB gives some of these as mere notes.
_MISREAD = {1292, 1411, 1525}
_HARMLESS = {
    *(1287, 1681, 3719, 3720, 3778),  # deprecated syntax and character sets
    *(1064, 3125, 3126, 3128),  # optimizer hints that were ignored
    *(1739, 3170),  # an index that could not be used
    1365,  # division by zero, which is NULL
}


def with_warnings(rows: Rows, connection: Connection) -> Rows:
    """`rows` are those of the last statement. Raises `QueryFailed` if they were cut short, or are none and in doubt."""
    warnings = connection.run("SHOW WARNINGS LIMIT 65535")
    doubt = ""
    for level, code, message in warnings:
        if code in _CUT_SHORT:
            raise QueryFailed(Refusal.SQL_ERROR, message)
        if not doubt and (code in _MISREAD or (level != "Note" and code not in _HARMLESS)):
            doubt = f"{message}. The server went on with a guess, which may hide rows. Compare values of one type"
    if not doubt and connection.run("SHOW COUNT(*) WARNINGS")[0][0] > len(warnings):
        doubt = "the server gave more warnings than it keeps, and one may hide rows; raise its max_error_count"
    if doubt and not rows.count:
        raise QueryFailed(Refusal.SQL_ERROR, doubt)
    return evolve(rows, doubt=doubt)
