import json
from pathlib import Path

import pytest

from invar_core import Rule
from invar_semantic import SemanticKernel
from invar_semantic.rules import comparability, geography, join_domains, periods, reference_versions, small_cells

CATALOG = Path(__file__).parent / "samples" / "catalog_v1.yaml"
MODULES = (comparability, geography, join_domains, periods, reference_versions, small_cells)
RULES = {rule.name: rule for module in MODULES for rule in vars(module).values() if isinstance(rule, Rule)}
CHANGE = {
    "data_product_id": "census_2010",
    "dimensions": ["ward"],
    "measures": ["people"],
    "compare": {"data_product_id": "census_2020", "measures": ["people"]},
}
ON = "SELECT p.id FROM patients p JOIN clinics c ON "


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return SemanticKernel.from_file(CATALOG, root=tmp_path_factory.mktemp("project"))


def found(kernel, query):
    report = kernel.validate_sql(query) if isinstance(query, str) else kernel.validate_query(query)
    assert all(check.outcome != "unchecked" for check in report.checks), report.checks
    return {issue.code: issue.severity.value for issue in report.issues if issue.code in RULES}


@pytest.mark.parametrize("code", RULES)
def test_examples(kernel, code):
    rule = RULES[code]
    assert found(kernel, rule.bad)[code] == rule.severity
    if rule.good.startswith("{"):
        assert found(kernel, json.loads(rule.good)) == {code: "warn"}
    else:
        assert code not in found(kernel, rule.good)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT visitors FROM areas WHERE level <> 'town'",
        "SELECT region, SUM(births) FROM areas WHERE level = 'town' GROUP BY region",
        "SELECT SUM(births) FROM areas WHERE level = 'town' AND region = 'North'",
        "SELECT code, year, SUM(visitors) FROM areas WHERE level = 'region' GROUP BY code, year",
        "SELECT MAX(median_age) FROM areas WHERE level = 'region'",
        "SELECT period, SUM(cases) FROM reports GROUP BY period",
        "SELECT SUM(budget) FROM reports WHERE EXTRACT(month FROM period) < 7",
        "SELECT SUM(beds) FROM clinics WHERE EXTRACT(year FROM opened) = 2020",
        "WITH v AS (SELECT * FROM visits) SELECT SUM(minutes) FROM v WHERE visited BETWEEN :a AND :b",
        "SELECT SUM(minutes) FROM visits WHERE EXTRACT(year FROM visited) = 2024",
        "SELECT c.people FROM census_2020 c JOIN commuters w ON w.ward = c.ward",
        "SELECT SUM(l.surveyed) * 1.0 / SUM(c.people) FROM census_2020 c JOIN labour l ON l.ward = c.ward",
        ON + "c.setting = p.school",
    ],
)
def test_right_queries_draw_nothing(kernel, sql):
    assert found(kernel, sql) == {}


@pytest.mark.parametrize(
    ("sql", "code", "severity"),
    [
        ("SELECT visitors FROM areas", "INVALID_GEO_LEVEL", "block"),
        ("SELECT visitors FROM areas WHERE level = :level", "INVALID_GEO_LEVEL", "block"),
        (
            "WITH t AS (SELECT births b FROM areas WHERE level = 'town') SELECT SUM(b) FROM t",
            "FORBIDDEN_GEO_ROLLUP",
            "block",
        ),
        ("SELECT period, SUM(budget) FROM reports GROUP BY period", "INVALID_METRIC_TIME_GRAIN", "block"),
        (
            "SELECT DATE_TRUNC('month', period), SUM(budget) FROM reports WHERE YEAR(period) = 2020 GROUP BY 1",
            "INVALID_METRIC_TIME_GRAIN",
            "block",
        ),
        ("SELECT SUM(minutes) FROM visits WHERE visited <> '2024-01-01'", "MISSING_TIME_FILTER", "block"),
        ("SELECT SUM(people) FROM census_2000", "FRESHNESS", "block"),
        ("SELECT surveyed, claims FROM labour", "COMPARABILITY_METHODOLOGY_ID_MISMATCH", "warn"),
        ("SELECT c.people, l.surveyed FROM census_2020 c JOIN labour l USING (ward)", "UNIVERSE_MISMATCH", "warn"),
        ("SELECT people FROM census_2020 UNION ALL SELECT people FROM commuters", "UNIVERSE_MISMATCH", "block"),
        ("SELECT ward FROM census_2000 UNION SELECT ward FROM census_2020", "CROSSWALK_REQUIRED", "block"),
        (ON + "c.id = p.id", "DOMAIN_COMPATIBILITY_INCOMPATIBLE", "block"),
        (ON + "c.id = p.weight", "DOMAIN_COMPATIBILITY_INCOMPATIBLE", "block"),
        (ON + "c.id = p.next_clinic", "DOMAIN_COMPATIBILITY_CAVEAT", "ack"),
        (ON + "c.id = p.last_clinic", "DOMAIN_COMPATIBILITY_TRANSFORM_REQUIRED", "warn"),
        ("SELECT COUNT(*) FROM diagnoses HAVING COUNT(*) >= 5", "SMALL_CELL_SUPPRESSION", "block"),
    ],
)
def test_other_shapes(kernel, sql, code, severity):
    assert found(kernel, sql).get(code) == severity


def test_a_request_gets_the_same_time_rules(kernel):
    request = {"data_product_id": "reports", "measures": ["budget"]}
    assert found(kernel, request | {"time_grain": "year"}) == {}
    assert found(kernel, request | {"time_grain": "week"}) == {
        "INVALID_METRIC_TIME_GRAIN": "block",
        "UNSUPPORTED_DATASET_TIME_GRAIN": "block",
    }


def test_a_request_may_allow_incomparable_figures(kernel):
    request = {"data_product_id": "labour", "measures": ["surveyed", "claims", "surveyed_old", "surveyed_young"]}
    assert len(found(kernel, request)) == 3
    assert found(kernel, request | {"allow_incomparable": True}) == {}


def test_the_offered_crosswalk_clears_the_mismatch(kernel):
    (issue,) = (each for each in kernel.validate_query(CHANGE).issues if each.code == "REFERENCE_VERSION_MISMATCH")
    assert issue.remediations[0].action == "APPLY_CROSSWALK"
    assert found(kernel, issue.remediations[0].params["request"]) == {"FRESHNESS": "warn"}


def test_packs_choose_rules_and_severities(tmp_path):
    def under(pack):
        return found(SemanticKernel.from_file(CATALOG, root=tmp_path, pack=pack), CHANGE)

    assert under("core") == {"REFERENCE_VERSION_MISMATCH": "warn"}
    assert under("regulated") == {"REFERENCE_VERSION_MISMATCH": "block", "FRESHNESS": "ack"}
