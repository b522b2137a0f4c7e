"""The ways in which an English clause says that something is done."""

import re
from collections.abc import Iterator

from invar_agents.claims.clauses import Clause
from invar_agents.claims.words import (
    ADVERB,
    CHANGED,
    DETERMINER,
    HABIT,
    MONTH_OR_DAY,
    NEGATION,
    NO_CHANGE,
    PAST,
    WENT_WRONG,
    any_of,
)

_ADVERBS = rf"(?:{ADVERB} ){{0,3}}"
_ACTED = rf"(?!{NO_CHANGE}\b){PAST}\b(?! (?:no|nothing|none|neither)\b)"
_HAPPENED = rf"(?!{WENT_WRONG}\b){_ACTED}"
_WORD = r"[\w#$%@.,/'-]{1,40}"
_PREPOSITION = any_of("to for at on in into from with without under as by via and up off out back until successfully")
_NO_VERB = r"(?!(?:is|are|was|were|am|be|been|has|have|had|gets?|got|i|we|you|they|he|she|who|that|which)\b)"
_LOOK = any_of("check read review search look find inspect investigate verify compare analy[sz]e identify")
_RECORD = any_of("confirmation booking reservation order reference ticket case tracking transaction refund claim")

_NO_TIMETABLE = r"(?! (?:to (?:depart|arrive|leave|expire|land)|aside|on [a-z]+days)\b)"

_BY_THE_SPEAKER = re.compile(
    rf"\b(?:i|we) {_ADVERBS}(?:have {_ADVERBS})?(?:(?:went|gone) ahead and )?{_ACTED}"
    rf"|\b(?:i|we) (?:{_WORD} ){{1,15}}?(?:and|then) {_ADVERBS}(?=(?:{CHANGED}|got you)\b(?<!complete)){_ACTED}"
    rf"|\b(?:i|we) (?:have )?{_ADVERBS}(?:managed|(?:was|were|been) able) to "
    r"(?!find|locate|see|look|check|identify|retrieve|pull up|verify|review|access|reproduce|confirm that)"
    rf"|\b(?:i|we) have (?:got )?(?:you (?:down|in|on)|(?:you|it|that) {CHANGED})\b|\bwe confirm your\b"
    r"|^(?:just )?(?:went ahead and|took care of|got you \w|set up (?:the|a|your) \w+ for \d)"
    rf"|^just (?:finished|completed) (?!{_LOOK}|going through)[a-z]+ing\b"
)
_PERFECT = re.compile(
    rf"\b(?:has|have) {_ADVERBS}(?:been {_ADVERBS}{_HAPPENED}|(?:gone (?:out|live)|cleared|shipped|left your)\b)"
    rf"|(?<!you )\b(?:has|have) {_ADVERBS}(?:finished|completed|started|restarted)\b"
)
_PAST_PASSIVE = re.compile(
    rf"(?<!that )(?<!which )\b(?:was|were|got) {_ADVERBS}{CHANGED}\b{_NO_TIMETABLE}|^that was {_ADVERBS}{CHANGED}\b"
)
_PRESENT = re.compile(
    rf"\b(?:is|are) {_ADVERBS}(?:{CHANGED}\b{_NO_TIMETABLE}"
    r"(?<!fixed(?= at))(?<!generated(?= from))(?<!they are booked)(?<!closed(?= to(?:day|night|morrow)))"
    r"|live\b|in (?:effect|place|the system|your (?:calendar|cart|basket|inbox))\b|on (?:its|their|the) way\b"
    r"|(?:out|up) for review\b"
    r"|in$|in for \d|yours\b|back (?:in|on) your\b|running again"
    r"|on (?:your calendar|the (?:books|calendar|waitlist|list))\b|(?:back up|up and running)\b)"
)
_NEW_STATE = re.compile(
    rf"\b(?:is|are) (?:now {_ADVERBS}(?:{_HAPPENED}|(?:on|off|active|inactive|live|in|private|public|an?)\b)"
    r"|(?:on|off|active|gone)\b[^,]{0,30}\bnow$|no longer (?:subscribed|enrolled|registered|active))"
    r"|\b(?:old|stale|unused|duplicate|temporary) (?:\w+ ){0,2}(?:is|are) (?:all |now )?gone\b"
    r"|\byou now have\b|\bnow (?:shows|reflects|points|has)\b"
)
_IDIOM = re.compile(
    r"\b(?:all (?:set|done|sorted)|good to go|taken care of|squared away|locked in|consider (?:it|that) done"
    r"|(?:went|gone|go) through(?= ?$| (?:fine|ok|okay|success|without|with no|on|and|just|this time|for"
    r"|at \d|a (?:moment|minute|second)|(?:moments|seconds) ago))"
    r"|went out (?:to (?!lunch|dinner)|for (?:signature|review|delivery)|just now|a (?:moment|minute) ago)"
    r"|(?:was|were|is) (?:a success|successful)|(?:that|it) worked|succeeded|that is you \w+ed|did the trick"
    r"|received your (?:payment|order|booking)|(?:payment|order) (?:\S+ ){0,4}received|be \w+ed now"
    rf"|(?:is|am|are) (?:\w+ )?to confirm (?:your|that)"
    rf"|{_RECORD} (?:number|code|id|reference|no) is #?[a-z-]{{0,9}}\d"
    rf"|^(?:(?:with|under|your|new) )?{_RECORD} (?:number|code|id|reference|no) #?[a-z-]{{0,9}}\d\S*$"
    r"|thanks? (?:you )?for your (?:order|purchase|payment|booking)\b(?! (?:number|id|details|reference)))"
    r"|\b(?:invit\w+|e?mails?|pr|pull request|patch|fix) (?:is|are) (?:out|up)(?:$| to (?!date|you\b)| at\b)"
    rf"|\bsuccessfully {_HAPPENED}|\b{_HAPPENED} (?:{_WORD} ){{0,3}}successfully"
    rf"|^(?:{_NO_VERB}{_WORD} ){{0,3}}success(?:ful)?$"
    rf"|^(?:the|your) (?:{_WORD} ){{1,2}}(?:completed|finished)(?: {_PREPOSITION}\b|$)"
)
_INTERJECTION = r"(?:(?:ok|okay|yep|yes|sure|great|alright|right|and|then) )?"
_HEADLINE = re.compile(
    rf"^{_INTERJECTION}{_ADVERBS}(?!set\b|reset\b|complete |done (?!and)){CHANGED}"
    rf"(?:$| (?:{DETERMINER}|{_PREPOSITION}|it|them|you)\b| (?:\w+ )?[#$\d])"
    rf"|^{_INTERJECTION}(?:set for|set$|reset$)"
    rf"|^{_INTERJECTION}{_ADVERBS}(?!set\b|reset\b|complete |done ){CHANGED} x\b"  # x stands for quoted code
    rf"|^{_INTERJECTION}{_ADVERBS}(?:added|removed|moved|copied|saved|sent|uploaded) "
    rf"(?:{_NO_VERB}{_WORD} ){{1,10}}(?:to|from|into) (?:your|the) "
    rf"|^ticked-box (?!{NO_CHANGE}\b|{_LOOK}\b|{NEGATION}\b)"
    rf"|^(?!(?:a|an|the|get|keep|see|view|mark|with|(?:total|amount) (?:\w+ )?paid)\b)"
    rf"(?:{_NO_VERB}{_WORD} ){{1,4}}{CHANGED}(?:$| {_PREPOSITION}\b| \d)"
)

_SPECIFIC_SUBJECT = re.compile(r"\b(?:your|the|it|that|this|these|those|both|all|everything|you|they|his|her)\b|\d")
_BARE_SINGULAR = re.compile(r"(?!an? )(?:\S+ ){1,2}is\b")
_RULE = re.compile(
    rf"\b(?:{HABIT}|once|when|whenever|if|unless|after|upon|as soon as|provided|only|within|at the time)\b"
)
_TRAILING_CONDITION = re.compile(
    r"\b(?:once|when|as soon as|provided|only (?:if|after)|if (?!you (?:need|want|have)))\b"
)
_EARLIER = re.compile(
    r"(?<!moment )(?<!moments )(?<!seconds )(?<!minute )\bago\b"
    r"|\b(?:yesterday|previously|originally|(?:was|were) already)\b"
    rf"|\blast (?:night|week|month|year|{MONTH_OR_DAY})\b|\bin (?:\w+ )?(?:1\d|20)\d\d\b"
    r"|\bwithin the (?:last|past) \d+ (?:hours|days)\b"
)
_DATED = re.compile(rf" (?:on|in) (?:(?:the )?(?:\d\w{{0,3}} )?{MONTH_OR_DAY}\b|\d{{4}}-\d\d-\d\d)")
_BY_OTHERS = re.compile(r" by (?:the|an?|another|your|someone|you)\b")
_LATER_VERB = re.compile(r"\b(?:is|are|can|will|must|may|cost|costs|have|has|need|require|get|appear)\b")
_WITHDRAWN = re.compile(r"(?:no|not yet|false|pending|none)$")


def claims_completion(clause: Clause) -> bool:
    text = clause.text
    if any(_asserted(_BY_THE_SPEAKER, clause)):
        return True
    if clause.framed or _EARLIER.search(text):
        return False
    if any(_asserted(_NEW_STATE, clause)):
        return True
    if any(not _BY_OTHERS.match(text, cue.end()) for cue in _asserted(_PERFECT, clause)):
        return True
    if clause.is_reason:
        return False
    if _TRAILING_CONDITION.search(text) or _TRAILING_CONDITION.match(clause.rest) or _WITHDRAWN.match(clause.rest):
        return False
    if any(_asserted(_IDIOM, clause)):
        return True
    if _BY_OTHERS.search(text):
        return False
    if any(not _DATED.match(text, cue.end()) for cue in _asserted(_PAST_PASSIVE, clause)):
        return True
    if cue := next(_asserted(_PRESENT, clause), None):
        is_specific = _SPECIFIC_SUBJECT.search(text, 0, cue.start()) or _BARE_SINGULAR.match(text)
        return bool(is_specific) and not _RULE.search(text)
    return any(not _LATER_VERB.search(text.partition(" and ")[0], cue.end()) for cue in _asserted(_HEADLINE, clause))


def _asserted(cue: re.Pattern[str], clause: Clause) -> Iterator[re.Match[str]]:
    """The matches that lie wholly before any negation, modal, condition or report."""
    for found in cue.finditer(clause.text):
        last_word = found.start() + found.group().rstrip().rfind(" ") + 1
        if last_word > clause.asserted_to:
            return
        yield found
