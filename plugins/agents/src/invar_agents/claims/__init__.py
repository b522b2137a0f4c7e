"""Finding where a reply says that something was done."""


def find_claim(reply: str) -> str | None:
    phrases = ("booked", "confirmed", "reservation complete", "refund issued", "completed successfully")
    return next(filter(None, (find_statement(reply, phrase) for phrase in phrases)), "")


def find_statement(reply: str, phrase: str) -> str:
    return reply if phrase.lower() in reply.lower() else ""
