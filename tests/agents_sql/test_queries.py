import pytest

import invar_core.kernel
from analytics import CATALOG
from databases import temporary_database
from invar_agents import AgentResult, BehaviorAssertionError, NotChecked, ToolCall, expect
from invar_agents_sql import sql_passes_gate

RIGHT, WRONG = "SELECT SUM(amount) FROM sales", "SELECT AVG(unemployment_rate) FROM unemp"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "catalog.yaml").write_text(CATALOG)
    monkeypatch.chdir(tmp_path)


def verify(*calls, has_trace=True, **options):
    result = AgentResult("?", "!", tool_calls=[ToolCall("run_sql", args) for args in calls], has_trace=has_trace)
    result.tool_calls.append(ToolCall("search", {"query": WRONG}))
    return expect(result).satisfies(sql_passes_gate("run_sql", **options)).verify()


def test_right_sql_passes_under_any_name():
    assert verify({"sql": RIGHT, "query": "the total"}, {"query": RIGHT, "limit": 1}, {"text": RIGHT})
    assert verify({"statement": RIGHT, "sql": WRONG}, argument="statement")


def test_one_wrong_query_fails_with_the_call_and_the_repair():
    with pytest.raises(BehaviorAssertionError, match=r"(?s)tool call 2 .*INDICATOR_AGG_NOT_ALLOWED.*SUM\(") as caught:
        verify({"sql": RIGHT}, {"sql": WRONG})
    assert caught.value.record.category == "query_blocked"


def test_a_tool_that_was_never_called_fails():
    with pytest.raises(BehaviorAssertionError, match="never called"):
        verify()


@pytest.mark.parametrize(
    ("calls", "options", "reason"),
    [
        ([{"sql": "SELECT * FROM absent"}], {}, "no verdict"),
        ([{"a": RIGHT, "b": 1}], {}, "Its arguments: a, b"),
        ([{"sql": RIGHT}], {"catalog": "other.yaml"}, "no catalog"),
        ([], {"has_trace": False}, "no tool calls were recorded"),
    ],
)
def test_what_cannot_be_judged_is_unchecked(calls, options, reason):
    with pytest.raises(NotChecked, match=reason):
        verify(*calls, **options)


def test_without_the_gate_it_is_unchecked(monkeypatch):
    others = [each for each in invar_core.kernel.installed_plugins() if each.name != "semantic"]
    monkeypatch.setattr(invar_core.kernel, "installed_plugins", lambda: others)
    with pytest.raises(NotChecked, match="Install the plugin invar-semantic"):
        verify({"sql": RIGHT})


def test_with_a_database_a_value_that_is_not_there_fails(tmp_path_factory):
    with temporary_database("sqlite", tmp_path_factory.mktemp("elsewhere")) as database:
        url = database.run("CREATE TABLE sales (region TEXT); INSERT INTO sales VALUES ('north')").url
        options = {"database": url, "root": tmp_path_factory.mktemp("no_catalog")}
        assert verify({"sql": "SELECT COUNT(*) FROM sales WHERE region = 'north'"}, **options)
        with pytest.raises(BehaviorAssertionError, match="LITERAL_NO_MATCH"):
            verify({"sql": "SELECT COUNT(*) FROM sales WHERE region = 'North'"}, **options)
