"""What a catalog says holds for every way of asking."""

import pytest

from analytics import CATALOG, asking, where
from invar_core import UsageError
from invar_semantic import Filter, QueryRequest, SemanticKernel

PARTS = "denominator: labor_force"
RATE = asking("unemployment", ["unemployment_rate"], ["state", "year"], filters=[where("level", "=", "county")])
RECOMPUTED = RATE | {"aggregations": {"unemployment_rate": "RECOMPUTE"}}
AMOUNT = "amount: {role: measure"


def kernel_with(folder, *changes, **options):
    text = CATALOG
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (folder / "catalog.yaml").write_text(text)
    return SemanticKernel.from_file(folder / "catalog.yaml", root=folder, **options)


@pytest.mark.parametrize(
    ("changes", "query", "found"),
    [
        ([], RATE, {}),
        ([(PARTS, f"{PARTS}, levels: [state]")], RATE, {"INVALID_GEO_LEVEL": "block"}),
        ([(PARTS, f"{PARTS}, policy: not_aggregatable")], RECOMPUTED, {"INDICATOR_AGG_NOT_ALLOWED": "block"}),
        ([(PARTS, f"{PARTS}, rollup: forbid")], RECOMPUTED, {"INDICATOR_AGG_NOT_ALLOWED": "block"}),
        (
            [
                (PARTS, f"{PARTS}, methodology: {{id: a}}"),
                ("median_wage: {role: indicator", "wage: {role: measure, methodology: {id: b}"),
            ],
            RATE | {"compare": {"data_product_id": "unemployment", "measures": ["wage"], "filters": RATE["filters"]}},
            {"COMPARABILITY_METHODOLOGY_ID_MISMATCH": "warn"},
        ),
        ([], asking("cases", ["patients"], ["ward"]), {"SMALL_CELL_SUPPRESSION": "warn"}),
        (
            [],
            asking("cases", ["patients"], ["ward"], filters=[where("patients", "=", 2)]),
            {"SMALL_CELL_SUPPRESSION": "block"},
        ),
        ([(AMOUNT, f"{AMOUNT}, additive_over_time: false")], asking("sales", ["amount"], time_grain="day"), {}),
        (
            [(AMOUNT, f"{AMOUNT}, additive_over_time: false")],
            "select sum(amount) from refunds",
            {"SEMI_ADDITIVE_TIME_ROLLUP": "warn"},
        ),
        (
            [(AMOUNT, f"{AMOUNT}, rollup: forbid"), ("grain: [id]", "grain: []")],
            "select sum(amount) from refunds",
            {"FORBIDDEN_ADDITIVITY_ROLLUP": "block"},
        ),
        ([(AMOUNT, f"{AMOUNT}, is_guess: true")], "select sum(amount) from sales", {"UNCONFIRMED_GUESS": "warn"}),
        (
            [("table: Sales", "table: Sales\n    is_guess: true")],
            "select sum(amount) from sales",
            {"UNCONFIRMED_GUESS": "warn"},
        ),
        ([(AMOUNT, f"{AMOUNT}, is_guess: true")], "select amount from sales", {}),
        ([], "select fips from unemp where level = 'County'", {"VALUE_OUTSIDE_DOMAIN": "warn"}),
        (
            [("id: {role: dimension", "id: {role: dimension, domain: {values: [1, 2]}")],
            "select id from sales where id in ('1', 2.0)",
            {},
        ),
        (
            [("id: {role: dimension", "id: {role: dimension, domain: {values: [1, 2]}")],
            "select id from sales where id <> 3",
            {"VALUE_OUTSIDE_DOMAIN": "warn"},
        ),
    ],
)
def test_policies(tmp_path, changes, query, found):
    kernel = kernel_with(tmp_path, *changes)
    report = kernel.validate_sql(query) if isinstance(query, str) else kernel.validate_query(query)
    assert {issue.code: issue.severity for issue in report.issues} == found
    assert report.status != "incomplete"


def test_an_indicator_that_may_not_be_aggregated_is_not_repaired_by_recomputing(tmp_path):
    kernel = kernel_with(tmp_path, (PARTS, f"{PARTS}, policy: not_aggregatable"))
    (issue,) = kernel.validate_query(RATE | {"aggregations": {"unemployment_rate": "AVG"}}).issues
    assert "RECOMPUTE" not in str(issue.remediations)


@pytest.mark.parametrize("values", [{2, 1}, range(1, 3), {1: 0, 2: 0}.keys()])
def test_any_collection_is_a_list_of_values(values):
    request = QueryRequest(data_product_id="sales", measures=["amount"], filters=[Filter("id", "in", values)])
    assert request.to_dict()["filters"][0]["value"] == [1, 2]


def test_an_unknown_pack_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="no pack 'strict'"):
        kernel_with(tmp_path, pack="strict")


def test_a_report_holds_a_corrected_query_only_a_few_times(tmp_path):
    sql = "select " + ", ".join(f"(amount + {n}) / id" for n in range(30)) + " from unemp"
    report = kernel_with(tmp_path).validate_sql(sql.replace("amount", "unemployed").replace("id", "labor_force"))
    assert ["sql" in issue.remediations[0].params for issue in report.issues] == [True] * 10 + [False] * 20
