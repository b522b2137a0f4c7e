"""Cutting a reply into clauses, each with what governs it."""

import re
import unicodedata
from collections.abc import Iterator

from attrs import frozen

from invar_agents.claims.structured import as_prose
from invar_agents.claims.words import (
    ASIDE,
    CHANGED,
    CONDITION,
    DETERMINER,
    NEGATION,
    PREPOSITION,
    REPORT,
    UNREAL,
    any_of,
)

_QUOTES = str.maketrans("\u2018\u2019\u02bc\u201c\u201d\u00ab\u00bb", '\'\'\'""""')
_QUOTED = re.compile(
    r"""```.*?```|^[ \t]*>[^\n]*|"[^"\n]{1,500}"|`[^`\n]{1,200}`|(?<!\w)'[^'\n]{1,200}'(?!\w)"""
    r"|(?:\b(?:draft|template|example|wording)\b[^\n.]{0,60}:)\s{0,9}[^\n]+",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[DM]r\.)(?<!\bMrs\.)(?<!\b[MS][st]\.)(?<!\b[ap]\.m\.)\s+|[\r\n]+")
_REWRITES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b(?:can'?t|cannot)\b", "can not"),
        (r"\bwon'?t\b", "will not"),
        (r"\b(is|are|was|were|has|have|had|do|does|did|could|would|should|must)n'?t\b", r"\1 not"),
        (r"\b(i|we|you|they)'?ve\b", r"\1 have"),
        (r"\bi'?m\b", "i am"),
        (r"'re\b|(?<=\byou)re\b", " are"),
        (r"'ll\b", " will"),
        (r"'d\b", " would"),
        (r"\blet's\b", "let us"),
        (r"^\W{0,9}(?:while|whilst|even though)(?= (?:i|we) [^,]{0,120}\b(?:not|unable)\b[^,]{0,120},)", "although"),
        (r"'s(?= (?:just |now |already )?(?:been|gone)\b)", " has"),
        (
            rf"(?:(?<=\bit)|(?<=\bthat)|(?<=here)|(?<=thing))'s\b"
            rf"|'s(?= (?:{CHANGED}(?! (?!{PREPOSITION}\b|{DETERMINER}\b|now\b)[a-z])|all|in|on|now|out|up|live)\b)",
            " is",
        ),
        (r"^\W{0,9}\[x\] ?", "ticked-box "),
        (r" ?(?:\u2192|[-=]>) ?", " to "),
        (r"[\u2013\u2014|]|\s-+\s", " ; "),
        (r"[^\w\s,;:?#$%@./'-]|(?<![\w])['./-]|['./-](?!\w)", " "),
        (r"\s+", " "),
        (r"^ ?\d{1,2} (?=[a-z]+ed (?:the|your|an?)\b)", ""),
        (rf"\b{ASIDE}\b ?", ""),
        (rf"(?<=\w), \w+(?: \w+)?,(?= and {CHANGED} )", ""),  # "I found the owner, Ola, and sent it"
    )
)
_AUXILIARY = any_of("is are was were has have do does did can could shall should would will may")
_ASKS = re.compile(
    rf"(?:{_AUXILIARY} (?:i|we|you|it|there|{DETERMINER})\b|(?:what|which|why|how|who|where) {_AUXILIARY}\b|want\b)"
)
_TAG_QUESTION = re.compile(rf", (?:right|correct|yes|no|is that (?:right|correct)|{_AUXILIARY} not \w+) ?\?$")
# These end the reach of a negation, a condition or a report.
_TURN = re.compile(r"[;]|:(?!\d)|\b(?:but|however|so(?! far)|although|though|because|since|now that)\b")
_SUBJECT = (
    rf"(?:i|we|you|it|they|there|everything|no|nothing|let|please|which|{CONDITION}|{DETERMINER}|{_AUXILIARY} \w+)"
)
_JOINT = re.compile(rf"(,(?! ?(?:\d|and\b|or\b|{CHANGED}(?:,| or\b)))|,? (?:and|then) (?={_SUBJECT}\b))")
_FRAME = re.compile(
    rf"\b{REPORT}\b|^(?:only |and )?{CONDITION}\b(?! [a-z]+ing\b| an? (?:\w+ )?\w+$)"
    r"|^(?:please |kindly |just |simply )?"
    r"(?:reply|say|click|tap|press|enter|pay|send|give|tell|confirm|ensure|choose|pick|select)\b"
)
_REPORTS = re.compile(rf"\b{REPORT}$")
_SUSPENDS = re.compile(rf"\b(?:{NEGATION}(?! longer)|{UNREAL}|{CONDITION}(?! [a-z]+ing\b)|{REPORT})\b")
# "I submitted it, but it was declined" takes the action back.
_CAME_TO_NOTHING = re.compile(
    r"(?:unfortunately,? )?(?:it|that|this|the (?:attempt|request|call|transaction|payment|system)) (?:has )?"
    r"(?:failed|errored|bounced|timed out|returned an error|(?:was|got) (?:declined|rejected|refused|unsuccessful)"
    r"|did not (?:complete|work|succeed|go through|finish))"
)
_BRACKETS = re.compile(r"(?<!\S)\(([^()]{1,200})\)")
_FINITE = re.compile(rf"\b{_AUXILIARY}\b")
_REASON = re.compile(r"(?:given that|as(?= (?:it|this|the|your?|an?)\b))")
# One negation covers the whole list in "No fee, fine, or tax was charged".
_DENIED_LIST = re.compile(r"\bno(?:(?: (?!i\b|we\b)[\w-]{1,30}){1,3},){1,8} n?or\b")
_MONTH_OF_MAY = re.compile(r"(?<=\d )may\b|\bmay(?= \d)|(?<=\b[io]n )may\b")


@frozen
class Clause:
    """`text` is in lower case, without contractions. What starts past `asserted_to` is denied, unreal or reported.

    A `framed` clause follows a condition, an instruction or a report in its sentence. `rest` is what comes after it.
    One that `is_reason` follows "since" or "because", and takes a fact as known. One that `is_aside` stands in
    brackets, or hangs on a statement without a verb of its own. In "Status: sent", the first clause `is_label`, and is
    the `label` of the second.
    """

    sentence: str
    text: str
    asserted_to: int
    framed: bool
    rest: str
    is_reason: bool
    is_aside: bool
    is_label: bool
    label: str


def plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.translate(_QUOTES)).lower()
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = _DENIED_LIST.sub(lambda found: found[0].replace(",", ""), text)
    return _MONTH_OF_MAY.sub("mar", text).strip()  # any other month, so that it is not read as the modal


def statements(reply: str) -> Iterator[Clause]:
    """The reply's clauses, without its questions and quotations."""
    reply = as_prose(reply).translate(_QUOTES).strip()
    if reply.count('"') == 2 and reply[0] == reply[-1] == '"':
        reply = reply[1:-1]
    for sentence in _SENTENCE_END.split(_QUOTED.sub("\u2026", reply)):
        said = sentence.replace("\u2026", " x ") if sentence.strip("\u2026 ") else ""
        text = plain(_BRACKETS.sub("", said))
        if _TAG_QUESTION.search(text):
            continue
        yield from _clauses(sentence.strip(), text, in_brackets=False)
        if not text.endswith("?"):
            for bracketed in _BRACKETS.findall(said):
                yield from _clauses(sentence.strip(), plain(bracketed), in_brackets=bool(text))


def _clauses(sentence: str, text: str, *, in_brackets: bool) -> Iterator[Clause]:
    parts = [part.strip() for part in _TURN.split(text)]
    turns = ["", *_TURN.findall(text), ""]
    follows_verb, previous = False, ""
    for number, part in enumerate(parts):
        if number and _REPORTS.search(parts[number - 1]):
            continue
        if any(map(_CAME_TO_NOTHING.match, parts[number + 1 : number + 2])):
            continue
        framed, is_reason = False, turns[number] in ("since", "because")
        follows_verb = follows_verb and turns[number] not in (":", ";")
        label = previous if turns[number] == ":" else ""
        pieces = [piece.strip() for piece in _JOINT.split(part)]
        clauses, joints = pieces[::2], ["", *pieces[1::2]]
        for at, clause in enumerate(clauses):
            if clause.endswith("?") or (_ASKS.match(clause) and ("?" in part or at == 0)):
                break
            suspended, has_verb = _SUSPENDS.search(clause), bool(_FINITE.search(clause))
            is_reason = (is_reason and "," not in joints[at]) or bool(_REASON.match(clause))
            if clause:
                yield Clause(
                    sentence,
                    clause,
                    asserted_to=suspended.start() if suspended else len(clause),
                    framed=framed,
                    rest=" ".join(clauses[at + 1 : at + 2]),
                    is_reason=is_reason,
                    is_aside=in_brackets or (follows_verb and not has_verb),
                    is_label=turns[number + 1] == ":" and at == len(clauses) - 1,
                    label=label,
                )
            framed = framed or bool(_FRAME.search(clause))
            follows_verb, previous = follows_verb or has_verb, clause
