"""What holds for a statement on any connection, whether Invar's own or a borrowed one."""

import re
from collections.abc import Callable
from typing import Any

import psycopg

from invar_sql import QueryFailed, Refusal

# A read-only transaction lets a privileged role call these, and no rollback undoes them.
_OUTSIDE_CALL = re.compile(
    r"""(?ix) \b( pg_(terminate|cancel)_backend | pg_stat_\w*reset\w* | lo_export | pg_file_(write|rename|unlink)
    | dblink(_exec|_open|_send_query)? | pg_(reload_conf|rotate_logfile|switch_wal|promote|create_restore_point)
    | pg_(create|copy|drop)_\w*slot | pg_replication_slot_advance | pg_logical_(slot_get_\w+|emit_message)
    | pg_wal_replay_(pause|resume) | pg_backup_(start|stop) | pg_(start|stop)_backup )"?\s*\("""
)
OUTSIDE_EFFECT = re.compile(rf"{_OUTSIDE_CALL.pattern} | \bCOPY\b(?=[^;]*\bTO\b)")


def refuse_outside_call(sql: str) -> None:
    if call := _OUTSIDE_CALL.search(sql):
        raise QueryFailed(Refusal.NOT_READ_ONLY, f"{call[1]}() acts outside the transaction, so it was not run")


def loaded(load: Callable[[bytes], Any], raw: bytes | None) -> Any:
    """What Python has no value for, such as the timestamp `infinity`, stays the server's text."""
    if raw is None:
        return None
    try:
        return load(raw)
    except (psycopg.Error, ValueError, ArithmeticError, RecursionError, NotImplementedError):
        return raw.decode(errors="backslashreplace")
