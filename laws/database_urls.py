"""What a database URL promises: that it hides its password, however that was typed."""

from urllib.parse import unquote, urlsplit

from invar_runtime import post, pre
from invar_sql import DatabaseUrl


@post(lambda result, password: result == "postgresql://ann:***@db/shop")
def shown(password: str) -> str:
    """
    >>> shown("p@ss:w/rd?#")
    'postgresql://ann:***@db/shop'
    """
    return str(DatabaseUrl(f"postgresql://ann:{password}@db/shop"))


@post(lambda result: urlsplit(result)[:3:2] == ("postgresql", "/shop") and urlsplit(result).hostname == "db")
@post(lambda result, password: unquote(urlsplit(result).password or "") == unquote(password))
def escaped(password: str) -> str:
    """
    >>> escaped("p@ss/w%20")
    'postgresql://ann:p%40ss%2Fw%20@db/shop'
    """
    return DatabaseUrl(f"postgresql://ann:{password}@db/shop").escaped


@pre(lambda password: bool(password) and "*" not in password)
@post(lambda result, password: password not in result)
@post(lambda result, password, before, after: result.count("*") >= (before + after).count("*") + 3)
def redacted(password: str, before: str, after: str) -> str:
    """
    >>> redacted("s3cret", "login with ", " failed")
    'login with *** failed'
    """
    return DatabaseUrl(f"postgresql://ann:{password}@db/shop").redact(before + password + after)
