"""`[tool.invar.agents-replay]`."""

import re

from attrs import field, frozen

_DATE = r"\d{4}-\d\d-\d\d"
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
VOLATILE_KINDS = {
    "uuid": r"(?i:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?<![\da-f])[\da-f]{32}(?![\da-f]))",
    "timestamp": rf"{_DATE}[T ]{_TIME}(?:Z|[+-]\d\d:?\d\d)?",
    "date": _DATE,
    "time": _TIME,
}


def volatile_patterns(entries: tuple[str, ...]) -> list[str]:
    """The longer kinds come first, so that a date is not taken out of a timestamp."""
    own = [f"(?:{entry})" for entry in entries if entry not in VOLATILE_KINDS]
    return own + [pattern for kind, pattern in VOLATILE_KINDS.items() if kind in entries]


def _valid_patterns(_: object, __: object, entries: tuple[str, ...]) -> None:
    for entry in entries:
        try:
            pattern = re.compile(f"(?:{entry})")
        except re.error as error:
            raise ValueError(f"{entry!r} in volatile is not a regular expression: {error.msg}") from None
        if pattern.groupindex or re.search(r"\\[1-9]", entry) or pattern.match(""):
            raise ValueError(f"{entry!r} in volatile must match some text, with no named group or back reference")


@frozen(kw_only=True)
class Settings:
    folder: str = ".invar/replays"
    volatile: tuple[str, ...] = field(default=(), validator=_valid_patterns)
    model_urls: tuple[str, ...] = ()
    live_urls: tuple[str, ...] = ()
