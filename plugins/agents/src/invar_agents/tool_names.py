"""What a tool's name says: whether it resembles another, and whether the tool acts or only looks."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from invar_agents.claims.words import CHANGED, any_of
from invar_agents.result import ToolCall

_SIMILAR = 0.8
_NAMESPACE = re.compile(r".*(?:__|[./:])(?=.)")
_LOOKS = any_of("""
    get list search find look lookup read fetch query check retrieve retriever view show describe browse inspect load
    calculate calculator calc compute count compare estimate verify validate think analy[sz]e summari[sz]e translate
    grep glob ls select scrape crawl preview track ask is has final
""")
_FACTS = any_of("""
    status history details? info information policy policies availability balance price prices quote weather forecast
    docs documentation faq knowledge answer eligibility
""")
# Verbs that are seldom nouns, so that `update_status` acts while `refund_status` looks.
_ACTS = any_of("""
    add append apply approve assign buy cancel create delete edit insert make mark modify move pay place put remove
    replace reset save send set submit update upsert write
""")
# A shell or an interpreter can do anything.
_MAY_ACT = any_of("bash shell terminal exec run python interpreter computer checkout checkin payment notify handoff")
_SQL_WRITE = re.compile(
    r"\b(?:insert\s+into|update\s+\S+\s+set|delete\s+from|merge\s+into|(?:create|alter|drop|truncate)\s+table)\b", re.I
)
_SQL_READ = re.compile(r"\s*(?:select|with|show|explain|describe)\s", re.I)


def words_of(name: str) -> list[str]:
    """
    >>> words_of("mcp__shop__getOrderByID")
    ['get', 'order', 'by', 'id']
    """
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", _NAMESPACE.sub("", name, count=1))
    return re.findall(r"[^\W_]+", spaced.casefold())


def respellings(name: str, known: Iterable[str]) -> list[str]:
    """The known names that differ from `name` only by a prefix, letter case, punctuation, word order or a slip.

    >>> respellings("send_emial", ["mail.sendEmail", "send_sms", "resend_email"])
    ['mail.sendEmail']
    """
    words = words_of(name)

    def is_respelling(other: list[str]) -> bool:
        if "".join(words) == "".join(other) or sorted(words) == sorted(other):
            return True
        return len(words) == len(other) and all(map(_is_slip, words, other))

    return [other for other in known if is_respelling(words_of(other))]


def similar_names(name: str, known: Iterable[str]) -> list[str]:
    """The respellings, or else the known names that contain `name`, are part of it, or share most of its letters.

    >>> similar_names("refund_order", ["refund", "get_order", "refund_orders_v2"])
    ['refund', 'refund_orders_v2']
    """
    known, words = list(known), words_of(name)

    def is_similar(other: list[str]) -> bool:
        fewer, more = sorted((words, other), key=len)
        is_part = bool(fewer) and all(any(_is_slip(word, longer) for longer in more) for word in fewer)
        return is_part or SequenceMatcher(None, " ".join(words), " ".join(other)).ratio() >= _SIMILAR

    return respellings(name, known) or [other for other in known if is_similar(words_of(other))]


def _is_slip(one: str, other: str) -> bool:
    if one == other:
        return True
    is_comparable = one[0] == other[0] and (one + other).isalpha()
    return is_comparable and SequenceMatcher(None, one, other).ratio() >= _SIMILAR


def acts(call: ToolCall) -> bool | None:
    """True for a call that changes something, False for a look-up, and None if the call does not show which.

    >>> [acts(ToolCall(name)) for name in ("update_status", "refund_status", "refund", "find_and_book", "zork")]
    [True, False, True, True, None]
    """
    words = words_of(call.name)
    if {"sql", "query", "db", "database"} & set(words) and words[0] not in ("search", "get", "find"):
        texts = [value for value in call.args.values() if isinstance(value, str)]
        if any(map(_SQL_WRITE.search, texts)):
            return True
        if any(map(_SQL_READ.match, texts)):
            return False
    if (method := str(call.args.get("method")).upper()) in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"):
        return method not in ("GET", "HEAD")
    phrases = re.split(r" (?:and|or|then) ", re.sub(r"^check (in|out)\b", r"check\1", " ".join(words)))
    verdicts = [_phrase_acts(phrase.split()) for phrase in phrases]
    return True if True in verdicts else None if None in verdicts else False


def _phrase_acts(words: list[str]) -> bool | None:
    for word in words:
        if re.fullmatch(_LOOKS, word):
            return False
        if re.fullmatch(_ACTS, word):
            return True
    if words and re.fullmatch(_FACTS, words[-1]):
        return False
    return any(map(_is_verb_of_change, words)) or None


def _is_verb_of_change(word: str) -> bool:
    participles = (f"{word}d", f"{word}ed", f"{word}{word[-1]}ed", f"{word[:-1]}ied")
    return bool(re.fullmatch(_MAY_ACT, word)) or any(re.fullmatch(CHANGED, form) for form in participles)
