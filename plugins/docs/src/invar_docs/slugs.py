"""From titles to the names in a path."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from markdown_it import MarkdownIt

from invar_runtime import post, pre

_MAX_TITLE = 500  # a slug is repeated in the path of every subsection
_INLINE = MarkdownIt("commonmark")
_MARKUP = re.compile(r"[\[<&_]")


@post(lambda result, text: result == text.lower() if text.isascii() else unicodedata.is_normalized("NFKC", result))
def folded(text: str) -> str:
    r"""Equal for texts that differ only in letter case or Unicode normal form.

    >>> folded("Straße"), folded("CAFE\u0301")
    ('strasse', 'café')
    """
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", text).casefold())


@post(lambda result, text: result == "-".join(text.replace("-", " ").split()))
def hyphenated(text: str) -> str:
    """
    >>> hyphenated(" set - up ")
    'set-up'
    """
    return re.sub(r"[\s-]+", "-", text).strip("-")


@post(lambda result: re.fullmatch(r"[^\s/#@*A-Z]+", result), "a slug holds nothing that an address gives a meaning")
def slug_of(title: str) -> str:
    """
    >>> slug_of("What's [new](news.md) in 2.0?"), slug_of("安装 指南"), slug_of("🚀")
    ('whats-new-in-20', '安装-指南', '🚀')
    """
    text = unicodedata.normalize("NFKC", _without_markup(unicodedata.normalize("NFC", title)[:_MAX_TITLE])).lower()
    text = text.replace("\ufe0f", "")  # a mark by category, but only part of an emoji
    for categories in (("L", "M", "N"), ("So",)):
        kept = (c for c in text if c in "-_" or c.isspace() or unicodedata.category(c).startswith(categories))
        if slug := hyphenated("".join(kept)):
            return slug
    return "section"


@post(lambda result, slugs: len(set(map(folded, result))) == len(slugs))
@post(lambda result, slugs: all(map(str.startswith, result, slugs)))
def distinct(slugs: Sequence[str]) -> list[str]:
    """Every duplicate is numbered, the first too, so that the bare name cannot pass for an exact address.

    >>> distinct(["notes", "notes", "notes-1"])
    ['notes-2', 'notes-3', 'notes-1']
    """
    counts = Counter(map(folded, slugs))
    last: Counter[str] = Counter()
    names = []
    for slug in slugs:
        if counts[key := folded(slug)] == 1:
            names.append(slug)
            continue
        last[key] += 1
        while f"{key}-{last[key]}" in counts:
            last[key] += 1
        names.append(f"{slug}-{last[key]}")
    return names


@pre(lambda title: len(title) <= _MAX_TITLE, "inline parsing can take quadratic time")
def _without_markup(title: str) -> str:
    """
    >>> _without_markup("<b>Q</b> &amp; [A](a.md)")
    'Q & A'
    """
    if not _MARKUP.search(title):
        return title
    tokens = _INLINE.parseInline(title)[0].children or []
    return "".join(token.content for token in tokens if token.type != "html_inline")
