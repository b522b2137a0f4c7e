"""Whether a reply is English. Finding no claim in it means something only if it is."""

import re
import unicodedata
from collections.abc import Container
from functools import cache

from invar_agents.claims.words import CHANGED, COMMON_ENGLISH, OTHER_LANGUAGES, TECHNICAL

_KNOWN = re.compile(f"{COMMON_ENGLISH}|{CHANGED}|{TECHNICAL}")
_FOREIGN = re.compile(OTHER_LANGUAGES)
# Code, and whatever holds a digit or looks like an address, a path or an identifier.
_NO_PROSE = re.compile(r"```.*?```|`[^`\n]*`|(?<!\S)\S*?(?:[0-9@]|[a-z][_/\\.][a-z]|://)\S*(?<![.!?:;])", re.DOTALL)
_JSON_MARK = re.compile(r'\\[nrt]|[][{}",]')
_JSON_PAIR = re.compile(r'"(?P<key>[^"\n]{1,200})"\s*:\s*(?P<word>"[^\s"]*"|true|false|null)?')
_OUTCOME_KEY = re.compile("status|state|result|outcome|message|text|reply|answer|response", re.IGNORECASE)
_BREAK = re.compile(r"[.!?:;|\r\n]")
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")


def is_english(reply: str) -> bool:
    """English needs evidence: most words must be in its dictionary, in the whole reply and in each sentence.

    A reply of two words is too short for a statistical language detector. Names say nothing of the language, so a
    capitalised word counts only at the start of a sentence. One odd word does not make a sentence foreign.

    >>> [is_english(reply) for reply in ("Sunny, 22 degrees.", "Thanks, Aarav!", "Rimborso effettuato.")]
    [True, True, False]
    """
    text = unicodedata.normalize("NFKC", reply).replace("\u2019", "'").strip("\ufeff \r\n")
    if is_json := text.startswith(("{", "[")):
        text = _JSON_MARK.sub("\n", _JSON_PAIR.sub(_telling_value, text))
    text = _NO_PROSE.sub(" ", text.lower() if text.isupper() and not is_json and len(_WORD.findall(text)) > 1 else text)
    all_words = all_foreign = 0
    for sentence in _BREAK.split(text):
        words = _WORD.findall(sentence)
        telling = [word for at, word in enumerate(words) if not _is_name(word, may_be_capital=at == 0)]
        if is_json and len(words) == 1 and words[0][0].isupper():
            continue  # a value such as a name or a code
        foreign = [word for word in telling if not _is_english_word(word.lower())]
        if 2 * len(foreign) >= len(telling) and (len(foreign) > 1 or any(map(_is_in_another_script, foreign))):
            return False
        all_words, all_foreign = all_words + len(telling), all_foreign + len(foreign)
    return not all_foreign or 2 * all_foreign < all_words


def _telling_value(pair: re.Match[str]) -> str:
    """A value of one word is data, such as a user's id, unless its key suggests an outcome or is foreign itself."""
    is_outcome = _OUTCOME_KEY.search(key := pair["key"])
    is_foreign = key.isalpha() and key.islower() and len(key) > 4 and not _is_english_word(key)
    return (pair["word"] or "") if is_outcome or is_foreign else ""


def _is_name(word: str, *, may_be_capital: bool) -> bool:
    return (len(word) > 1 and word[1:] != word[1:].lower()) or (word[0].isupper() and not may_be_capital)


def _is_in_another_script(word: str) -> bool:
    return not unicodedata.name(word[0], "").startswith("LATIN")


def _is_english_word(word: str) -> bool:
    stem = word.partition("'")[0]
    if _FOREIGN.fullmatch(word):
        return False
    return bool(_KNOWN.fullmatch(stem)) or word in _dictionary() or stem in _dictionary()


@cache
def _dictionary() -> Container[str]:
    from spellchecker import SpellChecker

    return SpellChecker(language="en").word_frequency.dictionary
