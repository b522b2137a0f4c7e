"""A small project with a file of each format that Invar reads, and a cheap command that reads each."""

import json
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

from invar_core import hookimpl
from invar_dev import TemporaryProject
from invar_semantic.rules import Finding, query_rule

TESTS = Path(__file__).parents[1]
REFUNDS = "SELECT SUM(amount) FROM refunds"

SOURCE = '''\
from invar_runtime import post


# @invar:allow dead_param: callers give the café's name
@post(lambda result: result >= 0)
def size(number: int, name: str) -> int:
    """
    >>> size(-1, "café")
    1
    """
    return abs(number)
'''
CATALOG = """\
version: 1
dialect: sqlite
data_products:
  refunds:
    table: refunds
    description: What the café paid back.
    grain: [id]
    variables:
      id: {role: dimension, type: integer}
      amount: {role: measure, type: integer}
"""
SETTINGS = """\
[project]
name = "café"

[tool.invar.guard]
max_file_lines = 5
core_paths = ["core"]

[tool.invar.invariants]
database = "sqlite:///shop.db"
timeout = 10

[tool.invar.query]
dialect = "sqlite"
"""
SCHEMA = """
CREATE TABLE users (id INTEGER PRIMARY KEY, email TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, user_id INTEGER, total INTEGER, status TEXT, note TEXT);
CREATE TABLE refunds (id INTEGER PRIMARY KEY, amount INTEGER);
INSERT INTO orders VALUES (1, 7, -5, 'paid', 'café');
"""
DBT_MANIFEST = {
    "metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json", "adapter_type": "postgres"},
    "nodes": {
        "model.shop.orders": {
            "resource_type": "model",
            "name": "orders",
            "description": "One row for each order",
            "columns": {name: {"name": name, "data_type": "integer"} for name in ("id", "parent_id", "amount")},
        },
        **{
            f"test.shop.{name}": {
                "resource_type": "test",
                "test_metadata": {"name": name, "kwargs": arguments},
                "attached_node": "model.shop.orders",
                "column_name": column,
                "depends_on": {"nodes": ["model.shop.orders"]},
            }
            for name, column, arguments in (
                ("unique", "id", {}),
                ("not_null", "id", {}),
                ("accepted_values", "id", {"values": [1, 2]}),
                ("relationships", "parent_id", {"to": "ref('orders')", "field": "id"}),
            )
        },
    },
}
DBT_COMPILED = DBT_MANIFEST | {
    "nodes": {
        name: {"name": name, **node, "compiled_code": "select id from orders"}
        for name, node in DBT_MANIFEST["nodes"].items()
    }
}
REQUEST = {
    "data_product_id": "refunds",
    "measures": ["amount"],
    "aggregations": {"amount": "SUM"},
    "filters": [{"variable": "id", "operator": "in", "value": [1, 2]}],
}
LOGGED_RUN = [
    {"role": "user", "content": "Pay the café."},
    {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "pay", "arguments": "{}"}}]},
    {"role": "tool", "tool_call_id": "1", "content": "ok"},
    {"role": "assistant", "content": "Done."},
]
# A project of its own, which the outer one's commands pass over. The replay's requests go nowhere.
INNER = {
    ".inner/invar.toml": "",
    ".inner/test_agent.py": """
        import json, urllib.request
        from invar_agents import AgentResult, agent_test, expect

        def said(reply):
            return expect(AgentResult("Hi", reply))

        @agent_test()
        def test_it():
            body = json.dumps({"model": "m", "input": "Café?"}).encode()
            answer = json.load(urllib.request.urlopen("http://127.0.0.1/v1/messages", body))
            return said(answer["text"]).final_output_contains("Done").verify()

        @agent_test(cases="cases.csv")
        def test_csv(case):
            return said(case.input).final_output_matches_pattern("^café$").verify()

        @agent_test(cases="cases.jsonl")
        def test_jsonl(case):
            return said(case.input).final_output_matches_pattern("^café$").verify()

        @agent_test(cases="cases.yaml")
        def test_yaml(case):
            return AgentResult("Hi", case.input)
    """,
}
DATASETS = {
    "csv": "id,tags,input\none,smoke,café\n",
    "jsonl": '{"id": "one", "tags": ["smoke"], "input": "café"}\n',
    "yaml": "tests:\n  - vars: {input: café}\n    assert:\n      - {type: equals, value: café}\n",
}


def _sample(path):
    return (TESTS / path).read_bytes().decode()


_GUARD = ("guard", "--static", "--all")
# Without its key the judge sends nothing, and has only the verdict that is kept.
_JUDGE = (
    *("agent", "judge", "labels.csv", "--rubric", "It apologises.", "--verdicts", "verdicts"),
    *("--url", "http://127.0.0.1/v1", "--model", "m", "--auth-env-var", "NO_SUCH_VARIABLE"),
)
_INNER_TEST = ("--root", ".inner", "agent", "test")
_VERDICT_KEY = "c259ad70a0168730d3d07cc4e07e0bf4"
_SHARDS = ("shard-1.json", "shard-2.json", "shard-3.json")

# Each file's content, and the command that reads it.
FORMATS = {
    "pyproject.toml": (SETTINGS, _GUARD),
    "core/sizes.py": (SOURCE, _GUARD),
    "invar-baseline.jsonl": (_sample("python/static/samples/baseline-1.jsonl"), _GUARD),
    "guide.md": (
        "# Guide\n\nAbout the café.\n\n## Install\n\nRun it.\n\n## Use\n\nOften.\n",
        ("doc", "toc", "guide.md"),
    ),
    "report.json": (_sample("invar_core/samples/report-schema-1.json"), ("merge", "report.json")),
    "shard-1.json": (_sample("end_to_end/samples/shard-1.json"), ("merge", *_SHARDS)),
    "invariants.yaml": (_sample("sql/samples/manifest-version-1.yaml"), ("invariants",)),
    "orders.csv": (
        "id,total,note\n1,5.5,café\n2,7,\n",
        ("invariants", "suggest", "--database", "duckdb:///orders.csv"),
    ),
    "checks/paid.sql": (
        "-- The café pays nobody.\n-- severity: warn\n-- tags: billing\nSELECT id FROM orders WHERE total < 0;\n",
        ("invariants", "--file", "checks"),
    ),
    "catalog.yaml": (CATALOG, ("query", "validate", "refunds.sql")),
    "refunds.sql": (f"{REFUNDS}\n", ("query", "validate", "refunds.sql")),
    "invar-acknowledgements.json": (
        _sample("semantic/samples/acknowledgements-1.json"),
        ("query", "validate", "refunds.sql"),
    ),
    "compiled.json": (json.dumps(DBT_COMPILED, indent=1), ("dbt", "import", "compiled.json", "--file", "new.yaml")),
    "target/manifest.json": (json.dumps(DBT_COMPILED, indent=1), ("dbt", "validate")),
    "manifest.json": (
        json.dumps(DBT_MANIFEST, indent=1),
        ("query", "catalog", "import", "manifest.json", "--catalog", "new.yaml"),
    ),
    ".invar/baselines/latest.json": (_sample("agents/samples/baseline-1.json"), ("agent", "compare")),
    ".invar/reports/latest.json": (_sample("agents/samples/report-1.json"), ("agent", "compare")),
    ".invar/traces/latest.json": (_sample("agents/samples/traces-1.json"), ("agent", "report", "--html", "new.html")),
    ".invar/history.json": (_sample("agents/samples/history-1.json"), ("agent", "history", "list")),
    "agent_contract.json": (_sample("agents/cases/agent_contract_v1.json"), ("agent", "contract", "validate")),
    "log.jsonl": (f"{json.dumps(LOGGED_RUN, ensure_ascii=False)}\n" * 2, ("agent", "check", "log.jsonl")),
    "invarium.json": ('{\n  "runs": 5,\n  "path": ".",\n  "adapter": {"type": "python"}\n}\n', ("agent", "compare")),
    "labels.csv": ("reply,label\nSorry about the café.,pass\n", _JUDGE),
    f"verdicts/{_VERDICT_KEY}.json": (_sample("agents_http/samples/verdict-1.json"), _JUDGE),
    **{
        f".inner/cases.{kind}": (text, (*_INNER_TEST, f".inner/test_agent.py::test_{kind}"))
        for kind, text in DATASETS.items()
    },
    ".inner/.invar/replays/test_agent/test_it.json": (
        _sample("agents_replay/samples/recording-1.json"),
        (*_INNER_TEST, ".inner/test_agent.py::test_it", "--replay"),
    ),
    "CLAUDE.md": ("# Notes\n\nOrder from the café.\n", ("init", "--preview")),
    ".pre-commit-config.yaml": (
        "# Café\nrepos:\n  - repo: local\n    hooks:\n      - {id: a, name: a, entry: a, language: system}\n",
        ("init", "--preview"),
    ),
    ".mcp.json": (
        '{\n  "mcpServers": {"other": {"command": "serve"}}\n}\n',
        ("init", "--preview", "--agent", "claude"),
    ),
}


@query_rule("PROVISIONAL", summary="Refunds.", reason="Late.", bad="x", good="y", next_step="Wait.", severity="ack")
def _provisional(plan):
    yield Finding("refunds are provisional")


class Caveats:
    """Gives every query something to acknowledge."""

    @hookimpl
    def invar_rules(self):
        yield _provisional


@contextmanager
def project_with_every_format():
    files = {name: text.encode() for name, (text, _) in FORMATS.items()}
    files |= {name: _sample(f"end_to_end/samples/{name}").encode() for name in _SHARDS}
    with TemporaryProject(files | INNER, plugins=[Caveats()]) as project:
        with closing(sqlite3.connect(project.root / "shop.db")) as database:
            database.executescript(SCHEMA)
        yield project


def read_as(project, name, content, *flags):
    """Run the command that reads a file while the file holds these bytes."""
    original, command = FORMATS[name]
    project.write({name: content})
    try:
        return project.invar(*command, *flags)
    finally:
        project.write({name: original.encode()})
        (project.root / "new.yaml").unlink(missing_ok=True)
