"""The codes in `rules.severities`, which only the installed plugins can confirm."""

from collections.abc import Iterable, Iterator

from invar_core import Rule, nearest
from invar_semantic.catalog.mistakes import Mistake
from invar_semantic.catalog.model import Catalog
from invar_semantic.rules.declaring import DOMAIN


def unknown_codes(catalog: Catalog, rules: Iterable[Rule]) -> Iterator[Mistake]:
    """These block, since a severity that is passed over can let through a query that was meant to be stopped."""
    domains = {rule.name.upper(): rule.domain for rule in rules}
    known = [code for code, domain in domains.items() if domain == DOMAIN]
    for code in catalog.rules.severities:
        place = ("rules", "severities", code)
        if code.upper() not in domains:
            advice = nearest(code.upper(), known) or "See `invar rules`, or install the plugin that gives this one."
            yield Mistake("UNKNOWN_RULE", place, "no query rule has this code", advice)
        elif code.upper() not in known:
            yield Mistake("UNKNOWN_RULE", place, "the catalog cannot change this rule", "Remove the entry.")
