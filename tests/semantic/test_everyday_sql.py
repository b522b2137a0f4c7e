"""The idioms of right queries are followed, and what an engine would reject is blocked."""

import pytest

from gate_trials import CASES
from invar_semantic.catalog.loading import load_catalog
from invar_semantic.gate import Gate
from invar_semantic.rules import built_in_rules

SHOP = Gate(load_catalog(CASES.with_name("shop") / "catalog.yaml"), built_in_rules())


def codes(report):
    return {issue.code for issue in report.issues}


@pytest.mark.parametrize(
    "sql",
    [
        'select amount from orders where status = "paid"',
        'select amount from orders where "paid" = status or lower(status) in ("new", "status quo")',
        "select amount from orders where status like \"%pa%\" -- 'a note'",
        'select case status when "paid" then "yes" else "no" end, "every one" as label from orders',
        'select strftime("%Y", ordered_on), replace(status, "x", "y") || " " from orders',
    ],
)
def test_double_quoted_text_is_accepted_and_corrected(sql):
    report = SHOP.check(sql, "sqlite")
    assert (report.status, codes(report)) == ("passed", {"DOUBLE_QUOTED_TEXT"})
    assert report.issues[0].remediations[0].params["sql"] == sql.replace('"', "'")


def test_corrected_text_keeps_its_apostrophes_and_the_quotes_of_columns():
    (issue,) = SHOP.check('select "amount" from orders where "status" = "it\'s"', "sqlite").issues
    assert issue.remediations[0].params["sql"] == "select \"amount\" from orders where \"status\" = 'it''s'"


@pytest.mark.parametrize(
    "sql",
    [
        'select "stauts" from orders',
        'select "stauts" as state from orders',
        "select amount from orders where \"stauts\" = 'paid'",
        "select amount from orders where 'paid' = \"stauts\"",
        'select amount from orders where "stauts" = "paid"',
        'select amount from orders where "stauts" is null',
        'select sum("revenue") from orders',
        'select amount from orders order by "stauts"',
        "select amount from orders where status = `paid`",
    ],
)
def test_a_double_quoted_name_in_a_columns_place_is_a_column(sql):
    assert "UNKNOWN_COLUMN" in codes(SHOP.check(sql, "sqlite"))
