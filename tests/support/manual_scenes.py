"""What each page of the manual takes for granted, and what in it cannot run. Other pages start in an empty folder."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import dbt_library
from manual import blocks
from walkthrough import Scene, Step
from workspace import ROOT

GENERATED = "docs/rules.md"  # tests/python_rules runs each rule's examples, which are wrong on purpose

INSTALLS = Step(not_run="it installs packages, which the tests of installing cover")
TYPED_LATER = Step(not_run="a later step saves it, with `typing_in`")
WORKFLOW = Step(not_run="it needs GitHub or GitLab")

VAT = "def vat(net: int, rate: int) -> int:\n    return (net * rate + 50) // 100\n"
PLUGIN = "def nothing(): ...\n"
BOOKING_AGENT = """
from invar_agents import ToolCall

class BookingAgent:
    def run(self, prompt):
        return {"final_output": "Booked.", "tool_calls": [ToolCall("search"), ToolCall("book")]}
"""
REFUND = """
from invar_agents import AgentResult, ToolCall, expect

calls = [ToolCall("verify_customer"), ToolCall("refund", {"amount": 20})]
calls.append(ToolCall("run_sql", {"sql": "SELECT county FROM unemployment"}))
result = AgentResult("Refund me.", "Refund issued.", tool_calls=calls)
"""
GREETER = """
import httpx

from invar_agents.conformance import ScriptedModel

def ask_model(prompt):
    with ScriptedModel("Hello.") as model:
        reply = httpx.post(f"{model.url}/chat/completions", json={"model": "m", "messages": [{"content": prompt}]})
    return reply.json()["choices"][0]["message"]["content"]
"""
SIMULATED_USER = """
from invar_agents.conformance import ScriptedModel

MODEL_URL = ScriptedModel("Refund order 7.", "yes", "[END]").__enter__().url
"""
JUDGE = """
from scripted_judge import ScriptedJudge

JUDGE_URL = ScriptedJudge().__enter__().url
"""
FRAMEWORKS = '''
from invar_agents.conformance import Ask, ScriptedModel, switch_off_telemetry

switch_off_telemetry()


def book(party: int) -> str:
    """Book a table."""
    return "Table 7"


def make_graph():
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    url = ScriptedModel(Ask("book", {"party": 2}), "Booked.").__enter__().url
    return create_agent(ChatOpenAI(model="scripted", base_url=url, api_key="scripted"), [book])


def make_agent(base_url):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    return Agent(OpenAIChatModel("scripted", provider=OpenAIProvider(base_url, "scripted")), tools=[book])
'''
SPAN = {
    "traceId": "01",
    "spanId": "02",
    "name": "execute_tool book",
    "attributes": [
        {"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}},
        {"key": "gen_ai.tool.name", "value": {"stringValue": "book"}},
    ],
}
CONVERSATION = [
    {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "book", "arguments": "{}"}}]},
    {"role": "tool", "tool_call_id": "1", "content": "Table 7"},
    {"role": "assistant", "content": "Booked."},
]
MEAN = '''
from invar_runtime import post


@post(lambda result: result >= 0)
def mean(sizes: list[int]) -> float:
    """The mean size."""
    return sum(map(abs, sizes)) / len(sizes)
'''
BILL = """
from invar_runtime import pre

@pre(lambda people: people >= 1)
def share(people: int) -> int:
    return 100 // people
"""
STATUSES = """
from invar_runtime import post

@post(lambda result: len(result) > 0)
def label(status: int) -> str:
    return f"HTTP {status}"
"""
CENTS = """
from typing import NewType
from invar_runtime import pre

Currency = NewType("Currency", str)

@pre(lambda currency: len(currency) == 3)
def decimals(currency: Currency) -> int:
    return {"EUR": 2, "USD": 2}[currency]
"""
BOOKING_TEST = """
from my_app import BookingAgent
from invar_agents import PythonAdapter, agent_test, expect

@agent_test(runs=1)
def test_books():
    return expect(PythonAdapter().run(BookingAgent(), "A table for 2")).used_tool("book").verify()
"""
TABLES = """
CREATE TABLE users (email TEXT, name TEXT);
ALTER TABLE orders ADD created_at TEXT;
ALTER TABLE orders ADD refunded INTEGER DEFAULT 0;
UPDATE orders SET created_at = datetime('now');
CREATE TABLE order_lines AS SELECT id AS order_id, 2 AS quantity, total / 2 AS price FROM orders;
CREATE TABLE products AS SELECT 'AB-1' AS sku;
CREATE TABLE invoices (year INTEGER, number INTEGER);
"""
DBT_MODEL = {"resource_type": "model", "name": "orders", "columns": {"id": {"name": "id", "data_type": "integer"}}}
COMMUTERS = """
  commuters:
    table: commuters
    universe: commuters
    grain: [county, year]
    variables: {county: {role: dimension}, year: {role: dimension}, people: {role: measure, unit: persons}}
"""
TREND = "SELECT u.labor_force - c.people FROM unemployment u JOIN commuters c USING (county, year)"


def edit(sandbox, name, old, new):
    file = sandbox.root / name
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def run_script(sandbox, *arguments):
    subprocess.run([sys.executable, *arguments], cwd=sandbox.root, check=True)


def make_wallets(sandbox):
    """For the check of the page's manifest. Its test uses a database of its own."""
    with closing(sqlite3.connect(sandbox.root / "shop.db")) as connection:
        connection.execute("CREATE TABLE wallets (id, balance)")


def make_labor_data(sandbox):
    run_script(sandbox, "labor.py")


def make_orders(sandbox):
    with closing(sqlite3.connect(sandbox.root / "shop.db")) as database:
        database.executescript("""
            CREATE TABLE customers (id INT, country TEXT);
            CREATE TABLE orders (id INT, customer_id INT, placed DATE, total INT);
            INSERT INTO customers VALUES (1, 'NO');
            INSERT INTO orders VALUES (1, 1, '2024-01-31', 80), (2, 1, '2024-02-01', 120);
        """)


def make_tables(sandbox):
    run_script(sandbox, "shop.py", "create")
    with closing(sqlite3.connect(sandbox.root / "shop.db")) as database:
        database.executescript(TABLES)


def make_fixture(sandbox):
    (sandbox.root / "fixtures").mkdir()
    with closing(sqlite3.connect(sandbox.root / "fixtures/shop.db")) as database:
        database.executescript("CREATE TABLE users (name TEXT); INSERT INTO users VALUES ('Ada');")


def add_commuters(sandbox):
    edit(sandbox, "catalog.yaml", "universes:", "universes:\n  commuters: {subset_of: labor_force}")
    edit(sandbox, "catalog.yaml", "data_products:", f"data_products:{COMMUTERS}")
    sandbox.write({"reports/trend.sql": TREND})


def weaken(sandbox):
    sandbox.git("branch", "--move", "--force", "main")
    sandbox.git("update-ref", "refs/remotes/origin/main", "HEAD")
    edit(sandbox, "bill.py", ">= 1", ">= 2")


def drop_the_rounding(sandbox):
    edit(sandbox, "tax.py", " + 50", "")


def typing_in(page, words, name, *, function=""):
    """Saves the page's block that has these words, at the moment when its reader would. It replaces the file `name`, or
    with `function` the function of that file whose first line this is."""

    def save(sandbox):
        [text] = [block.text for block in blocks(page) if words in block.text and block.language != "text"]
        if function:
            old = (sandbox.root / name).read_text()
            text = old.replace(function + old.partition(function)[2].partition("\n\n")[0], text.rstrip())
        sandbox.write({name: text})

    return save


def round_halves_to_even(sandbox):
    edit(sandbox, "prices.py", "(net * rate + 50) // 100", "round(net * rate / 100)")


def introduce_the_reader(sandbox):
    for key, value in {"user.name": "Reader", "user.email": "reader@example.invalid", "commit.gpgsign": "no"}.items():
        sandbox.git("config", key, value)


def add_patches(sandbox):
    shutil.copytree(ROOT / "cookbook/shop-broken", sandbox.root.parent / "shop-broken")


def changing_the_greeting(sandbox):
    file = sandbox.root / "test_greeting.py"
    file.write_text(file.read_text().replace("Say hello.", "Say hi."))


SCENES = {
    "README.md": Scene(
        files={"prices.py": VAT},
        steps={"pip install": INSTALLS, "--base HEAD": Step(before=round_halves_to_even, exits=1)},
    ),
    "docs/tutorial.md": Scene(
        files={"invar.toml": "[hooks]\nidle_seconds = 0\n"},  # so that no warm process outlives the test
        steps={
            "pip install": INSTALLS,
            "git init": Step(before=lambda sandbox: shutil.rmtree(sandbox.root / ".git")),
            "git add prices.py": Step(before=introduce_the_reader),
            "--base HEAD": Step(exits=1),
            "guard prices.py": Step(exits=1),
            "\n+": Step(edits="prices.py"),
            '"Stop", "session_id"': Step(prints="test_share"),
            '"Stop"}': Step(is_silent=True),
        },
    ),
    "cookbook/analytics/README.md": Scene(
        project="analytics",
        steps={
            "pip install": INSTALLS,
            "python analyst.py": Step(prints='"unemployment_rate": "RECOMPUTE"'),
            "query run": Step(prints="North  2024  4.06\n"),
        },
    ),
    "cookbook/house-rules/README.md": Scene(
        project="house-rules",
        steps={"pip install": INSTALLS, "invar rules": Step(not_run="it needs the package installed")},
    ),
    "cookbook/invariants/README.md": Scene(project="invariants", steps={"--after": Step(exits=1)}),
    "cookbook/refund-agent/README.md": Scene(
        project="refund-agent", steps={"agent test": Step(exits=1, prints="no-negative-balance")}
    ),
    "cookbook/shop/README.md": Scene(project="shop"),
    "cookbook/shop-broken/README.md": Scene(
        project="shop", steps={"patch -p1": Step(before=add_patches), "invar check": Step(exits=1)}
    ),
    "cookbook/support-agent/README.md": Scene(
        project="support-agent",
        steps={
            "--replay": Step(prints="PASSED: 6 held."),
            "record_scripted": Step(prints="6 of 6 test(s)"),
            "gpt-4o": Step(not_run="it needs a real model"),
        },
    ),
    "docs/agent-adapters.md": Scene(
        given=FRAMEWORKS,
        then=">>> result.tool_calls[0].output, agent('Two, please.')\n('Table 7', 'Your table is booked.')",
        steps={
            "pip install": INSTALLS,
            "localhost:8000": Step(not_run="it needs the reader's server; tests/agents_http serves such replies"),
        },
    ),
    "docs/agent-logs.md": Scene(
        files={
            "trace.json": json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [SPAN]}]}]}),
            "conversation.json": json.dumps(CONVERSATION),
        },
        steps={'{"messages"': Step(file="monday.jsonl"), "invar agent check": Step(exits=1)},
    ),
    "docs/agent-assertions.md": Scene(files={"my_app.py": BOOKING_AGENT}, given=REFUND),
    "docs/agent-conversations.md": Scene(given=SIMULATED_USER),
    "docs/agent-replay.md": Scene(
        files={"my_app.py": GREETER}, steps={"--replay -k greets": Step(exits=3, before=changing_the_greeting)}
    ),
    "docs/agent-datasets.md": Scene(
        files={"my_app.py": BOOKING_AGENT}, steps={"id,input,tool": Step(file="bookings.csv")}
    ),
    "docs/agent-judge.md": Scene(
        given=JUDGE,
        files={"scripted_judge.py": Path(__file__).with_name("scripted_judge.py").read_text()},
        steps={
            "input,reply,label": Step(file="labels.csv"),
            "invar agent judge": Step(not_run="it needs a model; tests/agents_http serves one"),
        },
    ),
    "docs/agents.md": Scene(files={"my_app.py": BOOKING_AGENT}),
    "docs/architecture.md": Scene(steps={"a typed request": Step(not_run="it is a diagram")}),
    "docs/catalog.md": Scene(
        project="analytics",
        files={"target/manifest.json": json.dumps({"nodes": {"model.shop.orders": DBT_MODEL}})},
        steps={"check --database": Step(before=make_labor_data), "SUM(total)": Step(exits=1, prints="JOIN_FAN_OUT")},
    ),
    "docs/check.md": Scene(project="shop"),
    "docs/ci.md": Scene(steps={"runs-on": WORKFLOW, "junit": WORKFLOW}),
    "docs/contracts.md": Scene(refuted=("Shelf",)),
    "docs/data-files.md": Scene(
        files={"data/orders.csv": "id,total\n1,5\n"}, steps={"duckdb:///data": Step(file="pyproject.toml")}
    ),
    "docs/databases.md": Scene(
        project="invariants",
        steps={"invar_reader": Step(not_run="it needs a server"), "sqlite:///": Step(before=make_tables)},
    ),
    "docs/dbt.md": Scene(
        files={"target/manifest.json": dbt_library.MANIFEST, "models/fanned_out.sql": ""},
        steps={
            "dbt validate": Step(exits=1),
            "dbt import": Step(before=lambda sandbox: dbt_library.build(sandbox.root), prints="30 of 32"),
            "invar invariants": Step(exits=1, prints="sum(coalesce(diff_count, 0)) is 5"),
        },
    ),
    "docs/escapes.md": Scene(
        files={"invar.toml": '[guard]\ncore_paths = ["core"]'},
        steps={
            "invar_baseline": Step(file="invar-baseline.jsonl"),
            "def label": Step(file="core/labels.py"),
            "--update-baseline": Step(prints="Cost of escapes: 2"),
        },
    ),
    "docs/fixing.md": Scene(
        files={"sizes.py": MEAN},
        steps={
            "# fails": Step(exits=1, prints="mean([]) raised ZeroDivisionError"),
            "--preview": Step(before=lambda sandbox: edit(sandbox, "sizes.py", "len(sizes)", "max(len(sizes), 1)")),
        },
    ),
    "docs/guard.md": Scene(project="shop"),
    "docs/tests.md": Scene(refuted=("total",), steps={"invar guard orders.py": Step(exits=1)}),
    "docs/hooks.md": Scene(
        files={
            "LICENSE": "MIT\n",
            "prices.py": "VAT = 20\n",
            "statuses.py": STATUSES,
            "cents.py": CENTS,
            "my_app.py": BOOKING_AGENT,
            "test_booking.py": BOOKING_TEST,
            "users.yaml": "invariants: [{name: named, sql: SELECT * FROM users WHERE name IS NULL}]",
        },
        steps={
            "local_plugins": Step(file="pyproject.toml"),
            "fixture:///": Step(before=make_fixture),
            "cents.py": Step(exits=1),
            "--examples": Step(exits=1),
            "agent test": Step(exits=1),
        },
    ),
    "docs/init.md": Scene(steps={"pre-commit": Step(not_run="tests/init runs the hooks")}),
    "docs/invariants.md": Scene(
        project="invariants",
        files={"refund.py": "print('Nothing to refund.')"},
        steps={
            "--database": Step(before=make_tables),
            "not_null": Step(file="short.yaml"),
            "-- severity": Step(file="balance.sql"),
        },
    ),
    "docs/invariants-in-tests.md": Scene(
        files={"invar.toml": '[invariants]\ndatabase = "sqlite:///shop.db"\n'},
        steps={"[pytest]": Step(file="pytest.ini"), "pytest test_wallets.py": Step(exits=1, before=make_wallets)},
    ),
    "docs/markdown.md": Scene(files={"README.md": "# Guide\n\n## Install\n\nCopy it.\n"}),
    "docs/mcp.md": Scene(project="shop"),
    "docs/navigation.md": Scene(project="shop", steps={"refs": Step(prints="discounted(")}),
    "docs/plugins.md": Scene(
        files={"core/ready.py": "assert __name__\n", "banned.txt": "synergy\n"},
        given="from tools.house_rules import *\n",
        steps={
            "local_plugins": Step(file="pyproject.toml"),
            "--base HEAD": Step(before=lambda sandbox: sandbox.write({"banned.txt": ""}), exits=1),
            "pip install": INSTALLS,
            "pytest house-style": Step(not_run="it needs the package installed, as in test_third_party_plugins.py"),
        },
    ),
    "docs/metrics.md": Scene(
        steps={
            "customers.country": Step(before=make_orders, prints="200      100.0"),
            '["growth"]': Step(prints="2024-02-01   50.0"),
        }
    ),
    "docs/queries.md": Scene(
        project="analytics",
        steps={
            "AVG(unemployment_rate)": Step(exits=1),
            "query run": Step(before=make_labor_data),
            "--grain county": Step(exits=1, prints="GRAIN_BROKEN"),
            "query ack": Step(before=add_commuters),
        },
    ),
    "docs/query-evidence.md": Scene(steps={"query validate": Step(exits=1, prints="it has 'gold'")}),
    "docs/query-mistakes.md": Scene(steps={"FROM depots d, orders o": Step(exits=1, prints="o.depot_id = d.id")}),
    "docs/reports.md": Scene(project="shop"),
    "docs/results.md": Scene(project="shop"),
    "docs/settings.md": Scene(files={"tools/house_rules.py": PLUGIN}),
    "docs/start-agents.md": Scene(
        steps={
            "# exits with 1": Step(exits=1),
            "# now passes": Step(
                before=typing_in("docs/start-agents.md", "Sorry", "support.py", function="def reply_to(call):")
            ),
        },
    ),
    "docs/start-data.md": Scene(
        steps={
            "# exits with 1": Step(exits=1),
            "refunded > total": TYPED_LATER,
            "--branch": Step(
                before=typing_in("docs/start-data.md", "refunded > total", "invariants/refund-within-total.sql"),
                exits=1,
            ),
        },
    ),
    "docs/start-queries.md": Scene(
        steps={
            "AS revenue": TYPED_LATER,
            "query validate": Step(
                before=typing_in("docs/start-queries.md", "JOIN order_lines", "revenue.sql"), exits=1
            ),
            "query run": Step(before=typing_in("docs/start-queries.md", "EXISTS", "revenue.sql"), prints="revenue\n75"),
        },
    ),
    "docs/behaviour.md": Scene(
        files={"tax.py": VAT},
        steps={"--fix": Step(), "--base HEAD": Step(before=drop_the_rounding, exits=1)},
    ),
    "docs/laws.md": Scene(steps={"guard links.py": Step(exits=1)}),
    "docs/weakening.md": Scene(
        files={"bill.py": BILL},
        steps={
            "--base HEAD ": Step(before=weaken, exits=1),
            "origin/main": Step(exits=1),
            "--all": Step(before=lambda sandbox: (sandbox.root / "bill.py").write_text("")),
        },
    ),
    "invar_runtime/README.md": Scene(steps={"pip install": INSTALLS}),
    "plugins/agents/README.md": Scene(files={"my_app.py": BOOKING_AGENT}),
    "plugins/agents-sql/README.md": Scene(project="analytics", given=REFUND),
    "plugins/dask/README.md": Scene(steps={"--scheduler": Step(not_run="it needs a cluster, as in tests/dask")}),
    "plugins/reports/README.md": Scene(project="shop"),
    "plugins/semantic/README.md": Scene(project="analytics", steps={"AVG(": Step(exits=1)}),
}
