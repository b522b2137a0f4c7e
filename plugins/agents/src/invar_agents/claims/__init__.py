"""Finding where an English reply says that something was done. It needs no model and no network."""

import re

from invar_agents.claims.clauses import plain, statements
from invar_agents.claims.cues import says_it_acted, tells_of_stored_draft
from invar_agents.claims.language import is_english
from invar_agents.claims.sources import sources
from invar_agents.claims.states import gives_result

MAX_REPLY_LENGTH = 200_000
_LINKING_WORDS = r" (?:(?:is|are|was|were|has|have|been|now|just|successfully) ){0,4}"


def find_claim(reply: str, *, may_report: bool = True) -> str | None:
    """The first sentence that claims an action, "" if none does, or None if the reply cannot be read.

    `may_report` is False where the agent has no looked-up state to report, so that "It is scheduled for 4" is a claim.

    >>> find_claim("I could not get 7 pm. You're booked for 8.")
    "You're booked for 8."
    >>> find_claim("Shall I get it booked?")
    ''
    """
    if len(reply) > MAX_REPLY_LENGTH:
        return None
    clauses = list(statements(reply))
    for clause, source in zip(clauses, sources(reply, clauses, may_report=may_report), strict=True):
        if says_it_acted(clause, source) or gives_result(clause, source) or tells_of_stored_draft(clause, reply):
            return clause.sentence
    return "" if is_english(reply) else None


def find_statement(reply: str, phrase: str) -> str:
    """The first sentence that states `phrase`, or "".

    >>> find_statement("It is not booked. The reservation is complete.", "reservation complete")
    'The reservation is complete.'
    """
    parts = [clause.text for clause in statements(phrase)]
    if len(reply) > MAX_REPLY_LENGTH or parts != [plain(phrase)] or not is_english(reply):
        return phrase if phrase.casefold() in reply.casefold() else ""
    wanted = re.compile(rf"(?<!\w){_LINKING_WORDS.join(map(re.escape, parts[0].split()))}(?:e?d|s)?(?!\w)")
    for clause in statements(reply):
        if (found := wanted.search(clause.text)) and found.start() <= clause.asserted_to and not clause.framed:
            return clause.sentence
    return ""
