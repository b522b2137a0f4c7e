"""Where a reply got the states that it gives: from an action, or from a look-up."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto

from invar_agents.claims.clauses import Clause
from invar_agents.claims.words import INSTRUCTION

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
    r"|\b(?:right|correct|best|safest|recommended|practical) (?:next )?(?:step|route|path)\b",
    re.IGNORECASE,
)
_INSTRUCTS = re.compile(rf"(?:(?:then|first|also|otherwise) )?{INSTRUCTION} (?!(?:us|me|is|was|has|id|number)\b)")
_LIST_ITEM = re.compile(r"[-*\u2022|] (?!\W{0,2}(?i:action|result|outcome|change|fix))(?P<field>[^:]{1,40}:)?")
_INTRODUCES_WORK = re.compile(
    r"\bwhat (?:(?:i|we) (?:have )?|has been |was )(?:did|done|changed|completed)\b"
    r"|\b(?:changes|actions?|steps) (?:made|taken|completed)\b|\bsummary of (?:the |your )?(?:changes|actions)\b"
)
_AWAITS_CONSENT = re.compile(
    r"\b(?:please|could you|can you) confirm\b|\b(?:like|want|wish) (?:me )?to proceed\b"
    r"|\b(?:shall i|confirmation to) proceed\b",
    re.IGNORECASE,
)
_FIELDS_OF_A_RECORD = 3
_INSTRUCTIONS_OF_ADVICE = 2
_OPENING_SENTENCES = 2


class Source(IntEnum):
    """In rising likelihood that a state is only passed on."""

    ACTION = auto()  # The run shows that no look-up gave the agent a state to report.
    UNKNOWN = auto()
    RECORD = auto()  # The reply lists the fields of something.
    LOOKUP = auto()  # The reply has told of a look-up, or sets out the case on which it advises.
    FINDING = auto()  # The clause is an item in a list that sets out that case.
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
    instructions = sum(not clause.is_label and bool(_INSTRUCTS.match(clause.text)) for clause in clauses)
    is_advice = may_report and (instructions >= _INSTRUCTIONS_OF_ADVICE or bool(_ADVISES.search(reply)))
    opening = set(list(dict.fromkeys(clause.sentence for clause in clauses))[:_OPENING_SENTENCES])
    lists_work = False
    for clause in clauses:
        lists_work = lists_work or bool(_INTRODUCES_WORK.search(clause.text))
        is_their_case = is_advice and clause.sentence not in opening
        if is_their_case or (may_report and _TELLS_OF_LOOKUP.search(clause.text)):
            source = max(source, Source.LOOKUP)
        may_be_finding = may_report and not lists_work and clause.sentence not in opening
        item = _LIST_ITEM.match(clause.sentence) if may_be_finding else None
        if item and is_advice:
            yield Source.FINDING
        else:
            yield max(source, Source.LOOKUP) if item and item["field"] else source
