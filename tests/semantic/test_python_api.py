import json

import jsonschema
import pytest

from analytics import CATALOG, asking, where
from invar_core import OperationError, UsageError
from invar_semantic import Aggregation, DataProductId, Filter, QueryRequest, SemanticKernel, VariableId


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    file = tmp_path_factory.mktemp("api") / "catalog.yaml"
    file.write_text(CATALOG)
    return SemanticKernel.from_file(file)


def average(name):
    return QueryRequest(
        data_product_id=DataProductId("unemployment"),
        dimensions=[VariableId("state")],
        measures=[VariableId(name)],
        aggregations={VariableId(name): Aggregation("AVG")},
    )


@pytest.mark.parametrize("name", ["unemployment_rate", "median_wage"])
def test_averaging_an_indicator_blocks(kernel, name):
    result = kernel.validate_query(average(name))
    data = json.loads(json.dumps(result.to_dict()))
    assert result.is_blocked and data["is_blocked"]
    issue = data["issues"][0]
    assert (issue["code"], issue["severity"]) == ("INDICATOR_AGG_NOT_ALLOWED", "block")
    assert issue["evidence"].items() >= {"variable": name, "role": "INDICATOR", "aggregation": "AVG"}.items()
    remediation = issue["remediations"][0]
    if name == "median_wage":
        assert remediation["action"] == "DEFINE_NUMERATOR_DENOMINATOR"
    else:
        assert remediation["params"]["request"]["aggregations"] == {name: "RECOMPUTE"}
        assert kernel.validate_query(remediation["params"]["request"]).issues == ()


def test_sql_goes_through_the_same_rules(kernel):
    blocked = kernel.validate_sql("SELECT AVG(unemployment_rate) FROM unemp", dialect="postgres")
    assert "INDICATOR_AGG_NOT_ALLOWED" in {issue.code for issue in blocked.issues}
    assert not kernel.validate_sql("SELECT SUM(amount) FROM sales", dialect="postgres").is_blocked
    assert kernel.validate_sql("SELECT * FROM absent").status == "incomplete"


@pytest.mark.parametrize(
    ("request_", "code", "advice"),
    [
        (asking("sale", ["amount"]), "UNKNOWN_DATA_PRODUCT", "'sales'"),
        (asking("sales", ["amont"]), "UNKNOWN_METRIC", "'amount'"),
        (asking("sales", ["amount"], aggregations={"amont": "AVG"}), "UNKNOWN_METRIC", "'amount'"),
        (asking("sales", ["Region"]), "UNKNOWN_METRIC", "amount"),
        (asking("sales", ["amount"], ["regoin"]), "UNKNOWN_DIMENSION", "'Region'"),
        (asking("sales", ["amount"], ["amount"]), "UNKNOWN_DIMENSION", "Region"),
        (asking("sales", ["amount"], filters=[where("sld", "=", 1)]), "UNKNOWN_ATTRIBUTE", "'sold'"),
        (asking("sales", ["amount"], time_grain="monthly"), "INVALID_TIME_GRAIN", "'month'"),
        (asking("refunds", ["amount"], time_grain="month"), "NO_TIME_SUPPORT", "Leave out"),
        (asking("unemployment", ["unemployed"], time_grain="month"), "UNSUPPORTED_DATASET_TIME_GRAIN", "Leave out"),
        (
            asking("sales", ["amount"], ["sold"], compare={"data_product_id": "refunds", "measures": ["amount"]}),
            "UNKNOWN_DIMENSION",
            "Region",
        ),
        (asking("census", ["people"], reference_version=2000), "INVALID_CONVERSION", "Add one"),
        (asking("sales", ["amount"], reference_version=2020), "INVALID_CONVERSION", "Leave out"),
        (
            asking("census", ["people"], aggregations={"people": "max"}, reference_version=2020),
            "INVALID_CONVERSION",
            "only sums",
        ),
        (
            asking("unemployment", ["median_wage"], aggregations={"median_wage": "RECOMPUTE"}),
            "INDICATOR_AGG_NOT_ALLOWED",
            "numerator",
        ),
    ],
)
def test_a_wrong_name_blocks_with_advice(kernel, request_, code, advice):
    report = kernel.validate_query(request_)
    [issue] = report.issues
    assert (report.status, issue.code) == ("failed", code)
    assert advice in issue.remediations[0].description


def test_names_may_differ_in_letter_case(kernel):
    request = asking("SALES", ["Amount"], ["region"], aggregations={"AMOUNT": "sum"}, time_grain="Month")
    assert kernel.validate_query(request).status == "passed"


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (asking("sales", []), "no measure"),
        (QueryRequest(data_product_id="sales", measures="amount"), "expected a list"),
        (asking("sales", ["amount"], aggregations={"amount": "MEDIAN"}), "expected one of"),
        (asking("sales", ["amount"], filters=[where("id", "in", [])]), "no value"),
        (asking("sales", ["amount"], filters=[where("id", "<", [1, 2])]), "a list"),
        (asking("sales", ["amount"], filters=[where("id", "<", None)]), "a null"),
        (asking("sales", ["amount"], filters=[where("id", "in", list(range(10_001)))]), "limit"),
        (QueryRequest(data_product_id="sales", measures=["amount"], filters=[Filter("id", "=", 1e999)]), "finite"),
        (asking("unemployment", ["median_wage", "unemployed"], ["state"]), "fips and year"),
    ],
)
def test_a_malformed_request_is_an_error(kernel, request_, message):
    with pytest.raises(UsageError, match=message):
        kernel.validate_query(request_)


def test_a_slice_holds_only_what_was_asked_for(kernel):
    found = kernel.get_context_slice(data_product_id="unemployment", include=["variable_roles", "universe"])
    assert list(found) == ["variable_roles", "universe"]
    assert found["variable_roles"]["unemployment_rate"] == "INDICATOR"
    assert found["universe"] == {"id": "workers", "description": "People who work or look for work."}
    assert kernel.get_context_slice("cases", ["suppression", "universe"]) == {
        "suppression": {"threshold": 5, "count": "patients"},
        "universe": None,
    }
    assert kernel.get_context_slice("census", ["reference_system"])["reference_system"]["version"] == 2010
    assert "sales" in kernel.get_context_slice()["data_products"]
    with pytest.raises(UsageError, match="'universe'"):
        kernel.get_context_slice("sales", ["univers"])
    with pytest.raises(OperationError, match="'sales'"):
        kernel.get_context_slice("sale")


def test_the_tools_have_schemas_that_fit(kernel):
    tools = {tool["name"]: tool for tool in kernel.get_available_tools()}
    assert set(tools) == {"invar_query_context", "invar_query_run", "invar_query_validate"}
    validate, request = tools["invar_query_validate"], average("unemployment_rate")
    jsonschema.validate({"request": request.to_dict()}, validate["input_schema"])
    jsonschema.validate(kernel.validate_query(request).to_dict(), validate["output_schema"])


def test_a_plugin_that_did_not_load_stops_a_pass(tmp_path):
    for name, text in {
        "catalog.yaml": CATALOG,
        "house.py": "1 / 0",
        "invar.toml": 'local_plugins = ["house.py"]',
    }.items():
        (tmp_path / name).write_text(text)
    result = SemanticKernel.from_file(tmp_path / "catalog.yaml").validate_query(asking("sales", ["amount"]))
    assert result.status == "incomplete"
