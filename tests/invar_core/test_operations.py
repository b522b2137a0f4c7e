import json

import jsonschema
import pytest

from invar_core import Kernel, UsageError

pytestmark = pytest.mark.usefixtures("shop")


def test_one_declaration_gives_a_command_a_tool_and_schemas(host, sandbox):
    assert host("shop", "quote", "tea", "jam", "--count", "3").stdout == "6 due\n"
    assert "How many of each. Default: 1." in host("shop", "quote", "--help").stdout
    arguments = {"items": ["tea", "jam"], "count": 3, "gift": True}
    output = host("shop", "quote", "tea", "jam", "--count=3", "--gift", "-j").json
    assert output == host("call", "invar_shop_quote", json.dumps(arguments)).json
    assert output == Kernel(sandbox.root).call("shop quote", arguments)
    tool = {tool["name"]: tool for tool in host("tools", "--json").json["tools"]}["invar_shop_quote"]
    jsonschema.validate(arguments, tool["input_schema"])
    jsonschema.validate(output, tool["output_schema"])
    assert (tool["effect"], tool["input_schema"]["required"]) == ("read", ["items"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"items": "tea", "waive": True}, tool["input_schema"])


def test_a_report_fits_its_schema(host, sandbox):
    tools = {tool["name"]: tool for tool in Kernel(sandbox.root).get_available_tools()}
    jsonschema.validate(host("audit", "--ending", "violated", "--json").json, tools["invar_audit"]["output_schema"])
    assert "invar_shop_refund" not in tools


def test_people_may_do_what_tools_may_not(host, sandbox):
    assert host("shop", "quote", "tea", "--waive", "--list-file", "../list").stdout == "0 due\n"
    kernel = Kernel(sandbox.root)
    (sandbox.root / "link").symlink_to(sandbox.root.parent)
    for name, extra, code in [
        ("shop refund", {}, "people_only"),
        ("shop quote", {"waive": True}, "people_only"),
        ("shop quote", {"list_file": "../list"}, "outside_root"),
        ("shop quote", {"list_file": "link/list"}, "outside_root"),
    ]:
        with pytest.raises(UsageError) as raised:
            kernel.call(name, {"items": "tea", **extra})
        assert raised.value.code == code


@pytest.mark.parametrize(
    ("arguments", "exit_code", "code", "words"),
    [
        (["audti"], 2, "unknown_command", "Did you mean 'audit'?"),
        (["shop", "quote"], 2, "usage", "ITEMS"),
        (["shop", "quote", "tea", "--count", "0"], 2, "usage", "must be >= 1"),
        (["audit", "--bogus"], 2, "usage", "--bogus"),
        (["audit", "--format", "wrod"], 2, "usage", "Did you mean 'word'?"),
        (["audit", "--human"], 2, "usage", "different things"),
        (["audit", "--ending", "crash"], 3, "crashed", "KeyError"),
        (["audit", "--ending", "exit"], 3, "plugin_failed", "sys.exit(0)"),
        (["rules", "no_credits"], 1, "unknown_rule", "no_credit"),
        (["call", "invar_audi"], 2, "unknown_tool", "invar_audit"),
        (["call", "audit", "{"], 2, "usage", "not valid JSON"),
        (["call", "audit", "[]"], 2, "usage", "JSON object"),
        (["call", "audit", '{"endin": 1}'], 2, "invalid_value", "Did you mean 'ending'?"),
        (["check", "--only", "til"], 2, "usage", "Did you mean 'till'?"),
        (["merge", "absent.json"], 2, "unreadable", "absent.json"),
    ],
)
@pytest.mark.parametrize("flag", ["--json", "-j"])
def test_errors_are_json_too(host, arguments, flag, exit_code, code, words):
    ran = host(*arguments, flag)
    error = ran.json["error"]
    assert (ran.exit_code, ran.json["status"], ran.json["is_blocked"], error["code"]) == (
        exit_code,
        "error",
        True,
        code,
    )
    assert words in error["message"] + error["next_step"]


def test_rules_and_version(host):
    assert "Why:\n    Debts." in host("rules", "No-Credit").stdout
    assert host("--version").stdout == host("version").stdout


@pytest.mark.parametrize(
    ("part", "exit_code"), [("None", 0), ("1 / 0", 3), ("Report()", 3), ("__import__('sys').exit(0)", 3)]
)
def test_check_joins_the_parts(host, shop, part, exit_code):
    given = f"CheckPart(name='more', summary='', run=lambda context: {part})"
    shop(more=f"from invar_core import *\n@hookimpl\ndef invar_check_parts(): yield {given}")
    ran = host("check", "--json")
    assert (ran.exit_code, ran.checks("audit")["till"]["outcome"]) == (exit_code, "held")
    assert host("check", "--skip", "more").exit_code == 0
    assert host("check", "--skip", "more,till").exit_code == 3


def test_check_names_the_parts_that_did_not_run_and_says_what_they_need(host, shop):
    given = "CheckPart(name='more', summary='', run=lambda context: None, needs='a ledger')"
    shop(more=f"from invar_core import *\n@hookimpl\ndef invar_check_parts(): yield {given}")
    assert "Not set up: more." in host("check").stdout
    assert "It needs a ledger" in host("check", "--only", "more").stdout
    assert "It needs a ledger" in host("check", "--skip", "till").stdout
    assert "skipped more, till (part)" in host("check", "--skip", "more,till").stdout


def test_check_does_not_pass_over_the_table_of_an_absent_plugin(host, shop):
    shop("[tool.invar.Ledger]\nfile = 'books.csv'")
    ran = host("check", "--json")
    assert (ran.exit_code, ran.checks("part")["[tool.invar.Ledger]"]["outcome"]) == (3, "unchecked")
    for flags in (["--skip", "Ledger"], ["--only", "till"]):
        ran = host("check", "--json", *flags)
        assert (ran.exit_code, ran.checks("part")["[tool.invar.Ledger]"]["outcome"]) == (0, "skipped")
