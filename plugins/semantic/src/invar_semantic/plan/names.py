"""What the names of tables, columns and outputs suggest, where the catalog cannot say it."""

import re

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_COUNTING = {"count", "cnt", "num", "number", "no", "n", "nb", "nr", "total", "of", "id"}
_QUALIFYING = {"per", "by", "in", "for", "with", "without"}
_KINDS_OF_NAME = {"display", "full", "user", "long", "short"}

IS_TOTAL = re.compile(r"(?!.*(unit|price|rate|per_)).*(total|amount|revenue)", re.IGNORECASE).match
IS_PER_ITEM = re.compile(r"(unit|list|retail)?_?(price|cost)(_?cents)?", re.IGNORECASE).fullmatch
IS_QUANTITY = re.compile(r"quantity|qty|(?<![a-z])count|units|pieces", re.IGNORECASE).search
IS_FACTOR = re.compile(
    r"price|cost|unit(?!s)|rate|per_|factor|share|percent|pct|ratio|fraction|discount|tax|fx", re.IGNORECASE
).search
IS_SALE = re.compile(r"sale|order|line|item|purchase|invoice|booking|rental|transaction", re.IGNORECASE).search
IS_PART_OF_NAME = re.compile(r"(first|last|fore|sur|given|family|f|l)_?name", re.IGNORECASE).fullmatch
IS_LABEL = re.compile(
    r".*(name|title|label)|type|kind|role|language|locale|translation|(is_?)?(primary|current|default|main)",
    re.IGNORECASE,
).fullmatch


def words(name: str) -> list[str]:
    """In lower case, and in the singular as far as an ending shows it.

    >>> words("numOpen_Categories")
    ['num', 'open', 'category']
    """
    return [re.sub(r"(?<=ss)es$|(?<!s)s$", "", re.sub(r"ies$", "y", word.lower())) for word in _WORDS.findall(name)]


def is_own_name(column: str, table: str) -> bool:
    """Whether a column names its own row, and not something that the row refers to.

    >>> is_own_name("team_long_name", "Teams"), is_own_name("customer_name", "orders")
    (True, False)
    """
    if not (found := re.fullmatch(r"(.*)(name|title)", column, re.IGNORECASE)) or IS_PART_OF_NAME(column):
        return False
    return all(word in _KINDS_OF_NAME or word in "".join(words(table)) for word in words(found[1]))


def counts_rows_of(output: str, table: str) -> bool:
    """Whether an output's name says that it is a number of that table's rows.

    >>> counts_rows_of("big_orders_per_customer", "orders"), counts_rows_of("order_count", "order_lines")
    (True, False)
    """
    noun = ""
    for word in words(output):
        if word in _QUALIFYING:
            break
        noun = noun if word in _COUNTING else word
    return len(noun) > 2 and "".join(words(table)).endswith(noun)
