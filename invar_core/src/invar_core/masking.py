"""Keeping secrets out of reports, caches and logs."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, TypeVar, cast
from urllib.parse import quote

import attrs

from invar_core.secrets import SECRET_WORDS, URL_PASSWORD, dotenv_variables, is_worth_hiding, secrets_among

T = TypeVar("T")

MASK = "***"

_ISSUED_KEY = r"\b(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|xox[abps]-|AKIA|AIza|hf_)(?=[\w-]{0,80}[A-Z\d])[\w-]{16,}"
_LABELLED = (
    r"(?i)(\bBearer\s+)(?=[\w.~+/=-]{0,80}[\d._-]\w|[\w.~+/=-]{16})[\w.~+/=-]+",
    rf"""(?i)((?:{SECRET_WORDS})(?:\\?["']|: ?str)?\s?[:=]\s?\\?["'])[^"'\\\n]+""",
    # In `connect(token=self.token)` the value is only a variable's name.
    rf"""(?i)((?:{SECRET_WORDS})=|[?&]key=|Authorization: Basic |api[_-]key: )"""
    rf"""(?![\w.]{{0,80}}(?:{SECRET_WORDS})[,)])[^\s&"',;)]+""",
)
_ANCHOR = 6
_FRAGMENT = 2 * _ANCHOR


class Masker:
    """Knows the secret-looking variables of the environment, and the `secrets` that it is given.

    >>> Masker(["correct-horse-battery"]).text("Denied: 'correct-horse...' at https://ann:hunter2@db")
    "Denied: '***...' at https://ann:***@db"
    """

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings = set(_spellings_among(tuple(os.environ.items())))
        for secret in secrets:
            self.add(secret)

    @classmethod
    def for_project(cls, root: Path) -> Self:
        """One that also knows the project's `.env` files."""
        masker = cls(secrets_among(dotenv_variables(root)))
        # A development password is often the project's name, which every path would give away.
        words = [word for word in masker._spellings if re.fullmatch("[a-z_]{1,40}", word)]
        masker._spellings -= {word for word in words if (root / word).is_dir() or (root / "src" / word).is_dir()}
        return masker

    def add(self, secret: str) -> None:
        self._spellings.update(_spellings(secret))

    def text(self, text: str, *, any_url: bool = False, by_label: bool = False) -> str:
        """`text` without known secrets, keys in a provider's format, and passwords in URLs.

        `any_url` also masks a URL's password that is short or a placeholder. `by_label` adds whatever follows a label
        such as `token=`. They suit logs and source code, but would spoil a counterexample such as `parse(token='a')`.
        """
        pieces: list[str] = []
        position = 0
        for start, end in sorted(span for secret in self._spellings for span in _occurrences(secret, text)):
            if start > position or not pieces:
                pieces += [text[position:start], MASK]
            position = max(position, end)
        text = re.sub(_ISSUED_KEY, MASK, "".join([*pieces, text[position:]]))
        if "@" in text:
            text = re.sub(URL_PASSWORD, rf"\1{MASK}" if any_url or by_label else _masked_if_worth_it, text)
        for pattern in _LABELLED if by_label else ():
            text = re.sub(pattern, rf"\1{MASK}", text)
        return text

    def data(self, value: T) -> T:
        """JSON data or attrs records, with every text in them masked. Without a secret, it is the same object."""
        texts: set[str] = set()
        _collect_texts(value, texts)
        # One search of everything, since there seldom is a secret.
        if self.text(joined := "\n".join(texts)) == joined:
            return value
        return cast(T, _replaced(value, {text: self.text(text) for text in texts}))

    def secrets_in(self, text: str) -> Iterator[str]:
        """The parts that `text(by_label=True)` masks, for a caller that has to tell them apart. They may overlap.

        >>> list(Masker(["correct-horse"]).secrets_in("correct-horse, or token=battery"))
        ['correct-horse', 'battery']
        """
        for start, end in sorted({span for secret in self._spellings for span in _occurrences(secret, text)}):
            yield text[start:end]
        yield from re.findall(_ISSUED_KEY, text)
        for pattern in (*([URL_PASSWORD] if "@" in text else []), *_LABELLED):
            yield from (found[0][len(found[1]) :] for found in re.finditer(pattern, text))

    def knows_a_secret_in(self, text: str) -> bool:
        return any(any(_occurrences(secret, text)) for secret in self._spellings)


def _masked_if_worth_it(url: re.Match[str]) -> str:
    return url[1] + MASK if is_worth_hiding(url[2]) else url[0]


@lru_cache(maxsize=1)
def _spellings_among(variables: tuple[tuple[str, str], ...]) -> frozenset[str]:
    return frozenset(spelling for secret in secrets_among(variables) for spelling in _spellings(secret))


def _spellings(secret: str) -> set[str]:
    """As Python, JSON and URLs write it."""
    spellings = {secret, repr(secret)[1:-1], quote(secret, safe="", errors="replace")}
    spellings |= {json.dumps(spelling)[1:-1] for spelling in spellings}
    return (spellings | {secret.replace("/", r"\/")}) - {""}


def _occurrences(secret: str, text: str) -> Iterator[tuple[int, int]]:
    """Where the secret stands in the text, whole or as a fragment of 12 characters or more.

    Long values get shortened and wrapped before they reach a report. Cut the secret into anchors of 6 characters:
    every fragment then holds a whole anchor, so it is found by searching for the anchors and widening each match.
    """
    width = _ANCHOR if len(secret) > _FRAGMENT else len(secret)
    for offset in range(0, len(secret) - width + 1, width):
        found = text.find(anchor := secret[offset : offset + width])
        while found >= 0:
            shift, start, end = offset - found, found, found + width
            while start > 0 and start + shift > 0 and text[start - 1] == secret[start + shift - 1]:
                start -= 1
            while end < len(text) and end + shift < len(secret) and text[end] == secret[end + shift]:
                end += 1
            is_fragment = end - start >= min(len(secret), _FRAGMENT)
            if is_fragment:
                yield start, end
            found = text.find(anchor, max(found + 1, end - width + 1) if is_fragment else found + 1)


def _collect_texts(value: object, texts: set[str]) -> None:
    if type(value) is str:
        texts.add(value)
    elif isinstance(value, list | tuple | dict):
        for item in value.items() if isinstance(value, dict) else value:
            _collect_texts(item, texts)
    else:
        for field in getattr(value, "__attrs_attrs__", ()):
            _collect_texts(getattr(value, field.name), texts)


def _replaced(value: Any, masked: dict[str, str]) -> Any:
    if type(value) is str:
        return masked[value]
    if isinstance(value, dict):
        return dict(_replaced(list(value.items()), masked))
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(_replaced(item, masked) for item in value)
    if attrs.has(type(value)):
        fields = (field for field in attrs.fields(type(value)) if field.init)
        return attrs.evolve(value, **{field.alias: _replaced(getattr(value, field.name), masked) for field in fields})
    return value
