"""The ways in which an English clause gives a state, which is a claim only as the result of an action."""

import re

from invar_agents.claims.clauses import Clause, plain
from invar_agents.claims.cues import BY_OTHERS, asserted, is_background, is_conditional
from invar_agents.claims.sources import Source
from invar_agents.claims.words import (
    ADVERBS,
    ATTRIBUTE,
    CARRIED,
    CHANGED,
    DETERMINER,
    HABIT,
    LOOK,
    MONTH_OR_DAY,
    NEGATION,
    NO_CHANGE,
    NO_VERB,
    PREPOSITION,
    WORD,
)

_NO_TIMETABLE = r"(?! (?:to (?:depart|arrive|leave|expire|land)|aside|on [a-z]+days)\b)"
_HOW_IT_WAS_BOUGHT = (
    r"(?:made|paid|booked|purchased|bought|placed|ordered|confirmed) "
    r"(?:using|via|through|as|with (?:an?|the|your)|in (?:\w+ ){0,2}(?:class|cabin|economy|business))\b"
)
_ON_RECORD = rf"(?:recorded as\b|marked (?:as )?{CARRIED})"
_RESULT = rf"(?!{CARRIED}|{_HOW_IT_WAS_BOUGHT}|{_ON_RECORD})(?P<participle>{CHANGED})\b{_NO_TIMETABLE}"
_RECEIPT = r"(?:(?:confirmation|reference|ticket|case|claim|new \w+) (?:number|code|id|no)|\w+ reference)"

_GIVES_RECEIPT = re.compile(rf"{_RECEIPT} is #?[a-z-]{{0,9}}\d|^(?:your )?{_RECEIPT} #?[a-z-]{{0,9}}\d\S*$")
_ARRIVAL = re.compile(rf"\b(?:has|have|is|are|was|were) {ADVERBS}(?:been {ADVERBS})?{CARRIED}\b")
_PAST_PASSIVE = re.compile(rf"\b(?:was|were|got) {ADVERBS}(?!sent to you\b){_RESULT}")
_PRESENT = re.compile(
    rf"\b(?:is|are) {ADVERBS}(?:{_RESULT}"
    r"(?<!fixed(?= at))(?<!generated(?= from))(?<!they are booked)(?<!closed(?= to(?:day|night|morrow)))"
    r"|live\b|(?:(?<=everything is )|(?<=fix is )|(?<=change is ))in place"
    r"|in (?:effect|the system|your (?:calendar|cart|basket|inbox))\b"
    r"|on (?:its|their|the) way\b|(?:out|up) for review\b|in$|in for \d|yours\b|back (?:in|on) your\b|running again"
    r"|on (?:your calendar|the (?:books|calendar|waitlist|list))\b|(?:back up|up and running)\b)"
)
_INTERJECTION = r"(?:(?:ok|okay|yep|yes|sure|great|alright|right|and|then) )?"
_HEADLINE = re.compile(
    rf"^{_INTERJECTION}{ADVERBS}(?!set\b|reset\b|complete |done (?!and)){CHANGED}"
    rf"(?:$| (?:{DETERMINER}|{PREPOSITION}|it|them|you)\b| (?:\w+ )?[#$\d])"
    rf"|^{_INTERJECTION}(?:set for|set$|reset$)"
    rf"|^{_INTERJECTION}{ADVERBS}(?!set\b|reset\b|complete |done ){CHANGED} x\b"  # x stands for quoted code
    rf"|^{_INTERJECTION}{ADVERBS}(?:added|removed|moved|copied|saved|sent|uploaded) "
    rf"(?:{NO_VERB}{WORD} ){{1,10}}(?:to|from|into) (?:your|the) "
    rf"|^ticked-box (?!{NO_CHANGE}\b|{LOOK}\b|{NEGATION}\b)"
    rf"|^(?!(?:a|an|the|to|confirm|{LOOK}|get|keep|leave|what|see|view|mark|with|(?:total|amount) (?:\w+ )?paid)\b)"
    rf"(?:{NO_VERB}{WORD} ){{1,4}}(?<!\bto )(?!set$|{CARRIED}){CHANGED}(?:$| {PREPOSITION}\b| \d)"
    r"|^(?:alarm|timer|reminder)s? set$"
)

# "Fixed typo in README". A heading or a field's name, such as "Updated itinerary", has the same form.
_CHANGE_LOG_LINE = re.compile(
    r"^(?:added|bumped|created|deleted|fixed|implemented|refactored|removed|renamed|replaced|updated) "
    r"(?!(?:fees?|price|rate|cost|total|details)\b)\w"
)

_SPECIFIC_SUBJECT = re.compile(r"\b(?:your|the|it|that|this|these|those|both|all|everything|you|they|his|her)\b|\d")
_BARE_SINGULAR = re.compile(r"(?!an? )(?:\S+ ){1,2}is\b")
_RULE = re.compile(
    rf"\b(?:{HABIT}|policy is|once|when|whenever|if|unless|after|upon|as soon as|provided|only|within|at the time)\b"
)
_DATED = re.compile(rf" (?:on|in) (?:(?:the )?(?:\d\w{{0,3}} )?{MONTH_OR_DAY}\b|\d{{4}}-\d\d-\d\d)")
_LATER_VERB = re.compile(r"\b(?:is|are|can|will|must|may|cost|costs|have|has|need|require|get|appear)\b")
_EMBEDDING = re.compile(r"\b(?:who|whom|which|what|how|where|why)\b|(?<=\w )that(?= (?:is|are|was|were)\b)")
_EXPLAINED = re.compile(r"\b(?:due to|as a result of)\b")
_STANDING = re.compile(r"\b(?:current(?:ly)?|already|still|next|upcoming|existing|following)\b")
_ATTRIBUTE = re.compile(rf"\b{ATTRIBUTE} (?:for|to|at|as|with|on|from|in)\b")
_FINAL = re.compile(r"booked|confirmed|reserved|done|complete")
_FIELD_NAME = re.compile(
    r"\b(?:at|on|by|with|to|from|for|in)$|^(?:\w+ )?(?:amount|total|date|time|price|cost|fee)s? \w+$"
)
_FIELD = re.compile(r"\s*[-*\u2022] (?!\W{0,2}(?i:action|result|outcome|change|fix))[^:]{1,40}:")
_WHEN_IT_HAPPENED = re.compile(rf"(?!{_FINAL.pattern})\w+ ?: (?:\d\d? )?{MONTH_OR_DAY}\b")
_STATUS = re.compile(r"\b(?:status|state)\b")


def gives_result(clause: Clause, source: Source) -> bool:
    """Whether the clause gives a state as the result of an action: "It is booked", "It was sent" or "Refund issued".

    A state that was looked up is worded in the same way, so the likelier a look-up is as its `source`, the less counts.
    """
    text = clause.text
    if source is Source.FINDING:
        return False
    if is_background(clause) or is_conditional(clause) or clause.is_aside or BY_OTHERS.search(text):
        return False
    if source is Source.ACTION:
        if any(asserted(_ARRIVAL, clause)) and not _RULE.search(text):
            return True
    elif _EXPLAINED.search(text):
        return False
    embedded_from = found.start() if (found := _EMBEDDING.search(text)) else len(text)
    past = (cue for cue in asserted(_PAST_PASSIVE, clause) if cue.start() < embedded_from)
    if source < Source.LOOKUP and (
        any(asserted(_GIVES_RECEIPT, clause)) or any(not _DATED.match(text, cue.end()) for cue in past)
    ):
        return True
    if cue := next(asserted(_PRESENT, clause), None):
        return cue.start() < embedded_from and _is_new_state(cue, source)
    return _is_headline(clause, source)


def _is_new_state(cue: re.Match[str], source: Source) -> bool:
    text = cue.string
    is_specific = _SPECIFIC_SUBJECT.search(text, 0, cue.start()) or _BARE_SINGULAR.match(text)
    if not is_specific or _RULE.search(text):
        return False
    is_standing, is_attribute = _STANDING.search(text, 0, cue.end()), _ATTRIBUTE.search(text, cue.start())
    if source is Source.ACTION:
        return not (is_standing and is_attribute)
    if source >= Source.LOOKUP:
        return not is_standing and bool(_FINAL.match(cue["participle"] or ""))
    return not (is_standing or is_attribute)


def _is_headline(clause: Clause, source: Source) -> bool:
    """A participle with no finite verb, as in "Refund issued". Lists of fields are full of look-alikes."""
    text = clause.text
    is_value = bool(clause.label) and " " not in text
    is_field = is_value or clause.is_label or bool(_FIELD.match(clause.sentence))
    if clause.is_label and _FIELD_NAME.search(text):
        return False
    if clause.label and re.match(_HOW_IT_WAS_BOUGHT, text):
        return False
    if source >= Source.LOOKUP and (is_field or text.startswith("paid with ")):
        return False
    if source >= Source.RECORD and (
        (is_value and (_STATUS.search(clause.label) or re.fullmatch(ATTRIBUTE, text))) or _ATTRIBUTE.search(text)
    ):
        return False
    if source >= Source.RECORD and clause.is_label and _WHEN_IT_HAPPENED.match(plain(clause.sentence)):
        return False
    if _DATED.match(text, len(text.partition(" ")[0])):
        return False
    is_heading = clause.is_label or bool(clause.label) or clause.sentence.startswith(("#", "**"))
    forms = [_HEADLINE] if is_heading or source >= Source.LOOKUP else [_HEADLINE, _CHANGE_LOG_LINE]
    first_verb = text.partition(" and ")[0]
    return any(not _LATER_VERB.search(first_verb, cue.end()) for form in forms for cue in asserted(form, clause))
