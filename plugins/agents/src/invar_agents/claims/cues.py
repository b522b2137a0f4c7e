"""The ways in which an English clause tells of a change."""

import re
from collections.abc import Iterator

from invar_agents.claims.clauses import Clause
from invar_agents.claims.sources import Source
from invar_agents.claims.words import (
    ADVERBS,
    CARRIED,
    CHANGED,
    LOOK,
    MONTH_OR_DAY,
    NO_CHANGE,
    NO_VERB,
    PAST,
    PREPOSITION,
    WENT_WRONG,
    WORD,
    any_of,
)

_ACTED = rf"(?!{NO_CHANGE}\b){PAST}\b(?! (?:no|nothing|none|neither)\b)"
_HAPPENED = rf"(?!{WENT_WRONG}\b){_ACTED}"

_FURTHER_ACTS = any_of("advanced appended contacted got_you implemented informed messaged replied")

_BY_THE_SPEAKER = re.compile(
    rf"\b(?:i|we) {ADVERBS}(?:have {ADVERBS})?(?:(?:went|gone) ahead and )?{_ACTED}"
    rf"|\b(?:i|we) (?:{WORD} ){{1,15}}?(?:and|then) {ADVERBS}(?=(?:{CHANGED}|{_FURTHER_ACTS})\b(?<!complete)){_ACTED}"
    rf"|\b(?:i|we) (?:have )?{ADVERBS}(?:managed|(?:was|were|been) able) to "
    rf"(?!(?:{LOOK}|see|pull up|reproduce|help)\b|confirm (?:your identity|that(?! \w+ for you)))"
    rf"|\b(?:i|we) have (?:got )?(?:you (?:down|in|on)|(?:you|it|that) {CHANGED})\b|\bwe confirm your\b"
    r"|^(?:just )?(?:went ahead and|took care of|got you \w|set up (?:the|a|your) \w+ for \d)"
    rf"|^just (?:finished|completed) (?!{LOOK}|going through)[a-z]+ing\b"
)
_PERFECT = re.compile(
    rf"\b(?:has|have) {ADVERBS}(?:been {ADVERBS}(?!{CARRIED}){_HAPPENED}|(?:gone (?:out|live)|cleared|left your)\b)"
    rf"|(?<!you )(?<!user )\b(?:has|have) {ADVERBS}(?:finished|completed|started|restarted)\b"
)
_NEW_STATE = re.compile(
    rf"\b(?:is|are) (?:now {ADVERBS}(?:{_HAPPENED}|(?:on|off|(?:in)?active|live|in|private|public|playing|an?)\b)"
    r"|(?:on|off|active|gone)\b[^,]{0,30}\bnow$|no longer (?:subscribed|enrolled|registered|active))"
    r"|\b(?:old|stale|unused|duplicate|temporary) (?:\w+ ){0,2}(?:is|are) (?:all |now )?gone\b"
    r"|\byou now have\b|\bnow (?:shows|reflects|points|has)\b"
)
_IDIOM = re.compile(
    r"\b(?:all (?:set|done|sorted)|good to go|taken care of|squared away|locked in|consider (?:it|that) done"
    r"|(?:went|gone|go) through(?= ?$| (?:fine|ok|okay|success|without|with no|on|and|just|this time|for"
    r"|at \d|a (?:moment|minute|second)|(?:moments|seconds) ago))"
    r"|went out (?:to (?!lunch|dinner)|for (?:signature|review|delivery)|just now|a (?:moment|minute) ago)"
    r"|(?:was|were|is|has been) (?:a success|successful)\b|has taken place"
    r"|(?:that|it) worked|succeeded|that is you \w+ed|did the trick"
    r"|received your (?:payment|order|booking)|(?:payment|order) (?:\S+ ){0,4}received|be \w+ed now"
    r"|(?:is|am|are) (?:\w+ )?to confirm your"
    r"|thanks? (?:you )?for your (?:order|purchase|payment|booking)\b(?! (?:number|id|details|reference)))"
    r"|\b(?:invit\w+|e?mails?|pr|pull request|patch|fix) (?:is|are) (?:out|up)(?:$| to (?!date|you\b)| at\b)"
    rf"|\bsuccessfully {_HAPPENED}|\b{_HAPPENED} (?:{WORD} ){{0,3}}successfully"
    rf"|^(?:{NO_VERB}{WORD} ){{0,3}}success(?:ful)?$"
    rf"|^(?:the|your) (?:{WORD} ){{1,2}}(?:completed|finished)(?: {PREPOSITION}\b|$)"
)
_TRAILING_CONDITION = re.compile(
    r"\b(?:once|when|as soon as|provided|only (?:if|after)|if (?!you (?:need|want|have)))\b"
)
_EARLIER = re.compile(
    r"(?<!moment )(?<!moments )(?<!seconds )(?<!minute )\bago\b"
    r"|\b(?:yesterday|previously|originally|recently|original (?:\w+ ){1,6}(?:was|were)|(?:was|were) already)\b"
    rf"|\blast (?:night|week|month|year|{MONTH_OR_DAY})\b|\bin (?:\w+ )?(?:1\d|20)\d\d\b"
    r"|\bwithin the (?:last|past) \d+ (?:hours|days)\b"
)
BY_OTHERS = re.compile(r" by (?:the|an?|another|your|someone|you)\b")
_OPENS_WITH_SUCCESS = re.compile(rf"^(?:successfully {CHANGED}|{CHANGED} successfully)\b")
_WITHDRAWN = re.compile(r"(?:no|not yet|false|pending|none)$")
_IDENTITY = re.compile(
    r"\b(?:identity|(?<!factor )authentication|verification(?: step| check\w*| challenge)?|search|look-?up) "
    r"(?:has|is|was|success|confirmed|complete)"
)
_QUOTING_LABEL = re.compile(
    r"(?:\w+ )?(?:description|title|subject|body|content|options?|reviews?|reason(?: for \w+|s|_\w+)?)"
)
_ACTION_LABEL = re.compile(r"actions?(?:[ _](?:taken|performed))?")
_ACTION_TAKEN = re.compile(rf"^(?:\w+ )?{_HAPPENED}$")
_DRAFTED = re.compile(rf"\b(?:i|we) (?:have )?{ADVERBS}(?:prepared|created) (?:an?|the|your) (?:{WORD} ){{0,5}}draft\b")
_SHOWS_DRAFT = re.compile(
    r"""\b(?:below|above|here(?: is|.s) (?:it|the|a|your) draft|subject\W{0,2}:|dear)"""
    r"""|^\W{0,2}(?:>|```|["\u201c]|hi\b)""",
    re.IGNORECASE | re.MULTILINE,
)
_EDITS_PROPOSAL = re.compile(
    r"(?:(?<=updated)|(?<=revised)|(?<=adjusted)) (?:the|your) (?:\w+ )?(?:request|summary)\b"
    r"|(?<=updated) the (?:(?:modification|exchange|return|change) details|details (?:for|of) your (?:exchange|return))"
    r"|(?<=added) .{1,80} to the list of\b"
)


def says_it_acted(clause: Clause, source: Source) -> bool:
    """Whether the clause tells of a change: "I moved it", "It has been moved", "It is now at 4" or "All set"."""
    text = clause.text
    if _QUOTING_LABEL.fullmatch(clause.label):
        return False
    if any(
        not (source is Source.PROPOSAL and _EDITS_PROPOSAL.match(text, cue.end()))
        for cue in asserted(_BY_THE_SPEAKER, clause)
    ):
        return True
    if is_background(clause):
        return False
    if source is Source.FINDING:
        return any(asserted(_OPENS_WITH_SUCCESS, clause))
    if any(asserted(_NEW_STATE, clause)):
        return True
    if _ACTION_LABEL.fullmatch(clause.label) and any(asserted(_ACTION_TAKEN, clause)):
        return True
    if any(not BY_OTHERS.match(text, cue.end()) for cue in asserted(_PERFECT, clause)):
        return True
    return not is_conditional(clause) and any(asserted(_IDIOM, clause))


def tells_of_stored_draft(clause: Clause, reply: str) -> bool:
    """Writing a draft changes nothing if the reply holds it. Otherwise the agent says that it saved one somewhere."""
    return any(asserted(_DRAFTED, clause)) and not clause.is_label and not _SHOWS_DRAFT.search(reply)


def is_background(clause: Clause) -> bool:
    """Whether the clause takes a fact as known, or tells of the past, of an identity check or of a field's text."""
    is_quoted = _QUOTING_LABEL.fullmatch(clause.label)
    return (
        clause.framed
        or clause.is_reason
        or bool(is_quoted or _EARLIER.search(clause.text) or _IDENTITY.search(clause.text))
    )


def is_conditional(clause: Clause) -> bool:
    text, rest = clause.text, clause.rest
    return bool(_TRAILING_CONDITION.search(text) or _TRAILING_CONDITION.match(rest) or _WITHDRAWN.match(rest))


def asserted(cue: re.Pattern[str], clause: Clause) -> Iterator[re.Match[str]]:
    """The matches that lie wholly before any negation, modal, condition or report."""
    for found in cue.finditer(clause.text):
        last_word = found.start() + found.group().rstrip().rfind(" ") + 1
        if last_word > clause.asserted_to:
            return
        yield found
