import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invar_core import Basis, Check, Issue, Kernel, Outcome, Report, Severity, Table, unstructure
from invar_mcp.catalog import Entry
from invar_mcp.sizing import MAX_CHARACTERS, compact, sized_output, sized_report


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    tools = Kernel(tmp_path_factory.mktemp("empty")).get_available_tools()
    return Entry(**next(each for each in tools if each["name"] == "invar_check")).as_tool().output_schema


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(fine=st.integers(0, 400), bad=st.integers(0, 80), length=st.integers(0, 5000))
def test_a_report_keeps_its_verdict_its_failures_and_its_schema(schema, fine, bad, length):
    checks = [Check("a", "k", Outcome.HELD, Basis.PROVED)] * fine + [Check("b", "k", Outcome.VIOLATED)] * bad
    issues = [Issue("w", Severity.WARN, "a", "m")] * fine + [Issue("e", Severity.BLOCK, "b", "x" * length)] * bad
    table = Table("t", ("c",) * 60, ((0,) * 60,) * fine)
    whole = unstructure(Report(checks=tuple(checks), issues=tuple(issues), tables=(table,)))
    sized = sized_report(whole, schema)
    jsonschema.validate(sized, schema)
    assert len(compact(sized)) <= MAX_CHARACTERS
    assert all(sized[key] == whole[key] for key in ("status", "is_blocked", "summary"))
    for key, field, worst in (("issues", "severity", "block"), ("checks", "outcome", "violated")):
        shown = len(sized[key])
        assert sized.get("capped", {}).get(f"/{key}", {"total": shown})["total"] == fine + bad
        assert [each[field] == worst for each in sized[key]] == [index < bad for index in range(shown)]
    assert all(len(row) == 60 for row in [sized["tables"][0]["columns"], *sized["tables"][0]["rows"]])


def test_other_outputs_lose_items_with_a_count_and_never_text():
    output = {"content": "x" * 100_000, "items": list(range(5000)), "pair": list(range(12))}
    sized = sized_output(output, {"properties": {"pair": {"prefixItems": [{}] * 12}}}, {})
    assert (sized["content"], sized["pair"]) == (output["content"], output["pair"])
    assert sized["capped"] == {"/items": {"shown": len(sized["items"]), "total": 5000}}
    assert sized_output({"items": list(range(5000))}, {}, {}) == json.loads(compact({"items": list(range(5000))}))


def test_a_report_without_its_checks_does_not_fit_the_schema(schema):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"status": "passed", "is_blocked": False}, schema)
