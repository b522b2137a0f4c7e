"""What the database shows. These rules find nothing unless one is named."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity, resolve
from invar_semantic.rules.declaring import Finding, query_rule

if TYPE_CHECKING:
    from invar_semantic.plan.model import Plan


@query_rule(
    "ENGINE_REJECTS",
    summary="The database refuses to prepare the query. Needs a database.",
    reason="It cannot run, whatever the catalog says of it.",
    bad="SELECT id FROM orders WHERE SUM(total) > 5",
    good="SELECT id FROM orders WHERE total > 5",
    next_step="Correct what the database names, in its own dialect.",
)
def engine_rejects(plan: "Plan") -> Iterator[Finding]:
    if plan.inquiry and (message := plan.inquiry.rejection):
        from invar_semantic.probes.rejections import suggestion

        said = " ".join(message.split())
        hint = suggestion(message, plan.sql, plan.inquiry.session)
        text = f"The database rejects the query: {said}{'' if said.endswith(('.', '?', '!')) else '.'} {hint}"
        yield Finding(text.strip(), {"engine_message": said})


@query_rule(
    "LITERAL_NO_MATCH",
    summary="A literal matches no value of its column, and the data shows what was meant. Needs a database.",
    reason="The query finds nothing, or keeps what it meant to leave out, and the figure looks like an answer.",
    bad="SELECT COUNT(*) FROM customers WHERE tier = 'Gold'",
    good="SELECT COUNT(*) FROM customers WHERE tier = 'gold'",
    next_step="Write the value as the column has it, or compare the column that has it.",
    cannot_detect=("a wrong value that is in the column", "a value with no near one", "a value of a masked column"),
)
def literal_no_match(plan: "Plan") -> Iterator[Finding]:
    return _probed(plan, "literals:unmatched_literals")


@query_rule(
    "JOIN_NO_MATCH",
    summary="Two joined columns both have values, and share none. Needs a database.",
    reason="The join gives no row, or only NULLs. It warns where the columns belong together, since none may be true.",
    bad="SELECT COUNT(*) FROM parcels p JOIN carriers c ON c.name = p.carrier_code",
    good="SELECT COUNT(*) FROM parcels p JOIN carriers c ON c.code = p.carrier_code",
    next_step="Join the columns that refer to each other, or bring both to one spelling.",
    cannot_detect=("a wrong join whose columns share a value by chance",),
)
def join_no_match(plan: "Plan") -> Iterator[Finding]:
    return _probed(plan, "joins:joins_without_matches")


@query_rule(
    "JOIN_MULTIPLIES_ROWS",
    summary="A join repeats rows in the data, where the catalog has no key or an untrue one. Needs a database.",
    reason="A sum, a mean or a count then takes one row several times.",
    bad="SELECT SUM(p.weight) FROM parcels p JOIN tariffs t ON t.carrier_code = p.carrier_code",
    good="SELECT SUM(p.weight) FROM parcels p WHERE p.carrier_code IN (SELECT carrier_code FROM tariffs)",
    next_step="Join on all the columns that identify a row, or reduce that table to one row for each value first.",
    cannot_detect=("a join on an expression or a range alone",),
)
def join_multiplies_rows(plan: "Plan") -> Iterator[Finding]:
    return _probed(plan, "repeats:multiplying_joins")


@query_rule(
    "NOT_IN_FINDS_NULL",
    summary="The subquery of a NOT IN has a NULL among its rows. Needs a database.",
    reason="No value is known to differ from NULL, so the condition keeps no row.",
    bad="SELECT id FROM customers WHERE id NOT IN (SELECT referrer_id FROM customers)",
    good="SELECT id FROM customers WHERE id NOT IN (SELECT referrer_id FROM customers WHERE referrer_id IS NOT NULL)",
    next_step="Leave the NULLs out of the subquery, or use NOT EXISTS.",
)
def not_in_finds_null(plan: "Plan") -> Iterator[Finding]:
    return _probed(plan, "nulls:nulls_under_not_in")


@query_rule(
    "SUBQUERY_HAS_SEVERAL_ROWS",
    summary="A subquery that is compared as one value has several rows. Needs a database.",
    reason="Most engines fail when they run it. SQLite takes any one of the rows, and there this only warns.",
    bad="SELECT name FROM customers WHERE id = (SELECT customer_id FROM orders)",
    good="SELECT name FROM customers WHERE id IN (SELECT customer_id FROM orders)",
    next_step="Use IN, or make the subquery give one row.",
    cannot_detect=("a subquery that reads the outer row, or that has a LIMIT",),
)
def subquery_has_several_rows(plan: "Plan") -> Iterator[Finding]:
    return _probed(plan, "single_values:several_values")


@query_rule(
    "LIMIT_CUTS_TIE",
    summary="A LIMIT or OFFSET cuts between rows that sort alike and show different values. Needs a database.",
    reason="The engine chooses which of them is the answer, and may choose another tomorrow.",
    bad="SELECT id FROM orders ORDER BY total DESC LIMIT 1",
    good="SELECT id FROM orders ORDER BY total DESC, id LIMIT 1",
    next_step="Show all that tie, or add a unique column to ORDER BY.",
    severity=Severity.WARN,
)
def limit_cuts_tie(plan: "Plan") -> Iterator[Finding]:
    return _probed(plan, "ties:ties_at_limits")


@query_rule(
    "NUMBERS_AS_TEXT",
    summary="A text column of numbers is sorted or compared as text, which gives another order. Needs a database.",
    reason="As text, '9' is greater than '10'. It only warns where a cast would give the same rows today.",
    bad="SELECT MAX(bay) FROM parcels",
    good="SELECT MAX(CAST(bay AS DECIMAL)) FROM parcels",
    next_step="Cast it to a number.",
)
def numbers_as_text(plan: "Plan") -> Iterator[Finding]:
    return _probed(plan, "text_numbers:numbers_as_text")


def _probed(plan: "Plan", probe: str) -> Iterator[Finding]:
    """A probe's module is imported only where there is a database to ask."""
    if plan.inquiry:
        yield from resolve(f"invar_semantic.probes.{probe}")(plan)
