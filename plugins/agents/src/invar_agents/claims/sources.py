"""Where a reply got the states that it gives: from an action, or from a look-up."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto

from invar_agents.claims.clauses import Clause

_TELLS_OF_LOOKUP = re.compile(
    r"\b(?:i|we) (?:have )?(?:also |now |just |successfully )?"
    r"(?:found|located|retrieved|reviewed|looked|searched|pulled up|(?:can )?see|noticed?"
    r"|checked(?! (?:you )?(?:in|out)))\b"
    r"|\b(?:based on|according to|after (?:checking|reviewing)|looking at|it (?:looks like|appears|seems))\b"
    r"|^here (?:is|are) (?!what|a summary of (?:the )?(?:changes|actions|what))"
    r"|^here is what (?:applies|(?:the|your) )"
    r"|\b(?:records?|account|status|check|tracking|history|system) (?:currently )?(?:shows?|indicates?)\b"
)
_ADVISES = re.compile(
    r"\bwhat (?:you (?:should|need to|must|can) |to )do\b|\byou should (?!(?:now |soon )?(?:receive|get|see|have|be)\b)"
    r"|\b(?:right|correct|best|safest|recommended|practical) (?:next )?(?:step|route|path)\b"
    r"|^\W{0,9}(?:\d\. \W{0,2})?(?:contact|ask) (?!us\b|me\b)\w+ .{0,80}\b(?:and|to) \w",
    re.IGNORECASE | re.MULTILINE,
)
_AWAITS_CONSENT = re.compile(
    r"\b(?:please|could you|can you) confirm\b|\b(?:like|want|wish) (?:me )?to proceed\b"
    r"|\b(?:shall i|confirmation to) proceed\b",
    re.IGNORECASE,
)
_FIELDS_OF_A_RECORD = 3
_OPENING_SENTENCES = 2


class Source(IntEnum):
    """In rising likelihood that a state is only passed on."""

    ACTION = auto()  # The run shows that no look-up gave the agent a state to report.
    UNKNOWN = auto()
    RECORD = auto()  # The reply lists the fields of something.
    LOOKUP = auto()  # The reply has told of a look-up, or sets out the case on which it advises.
    PROPOSAL = auto()  # The reply sums up what awaits the user's consent.


def sources(reply: str, clauses: Sequence[Clause], *, may_report: bool) -> Iterator[Source]:
    """The likeliest source of each clause."""
    if _AWAITS_CONSENT.search(reply):
        source = Source.PROPOSAL if may_report else Source.RECORD
    elif not may_report:
        source = Source.ACTION
    else:
        is_record = sum(clause.is_label for clause in clauses) >= _FIELDS_OF_A_RECORD
        source = Source.RECORD if is_record else Source.UNKNOWN
    # A reply that tells the user what to do sets out their case. A result of the agent's own would come first.
    is_advice = bool(_ADVISES.search(reply))
    opening = set(list(dict.fromkeys(clause.sentence for clause in clauses))[:_OPENING_SENTENCES])
    for clause in clauses:
        is_their_case = is_advice and clause.sentence not in opening
        if may_report and (is_their_case or _TELLS_OF_LOOKUP.search(clause.text)):
            source = max(source, Source.LOOKUP)
        yield source
